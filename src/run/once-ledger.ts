import { digest, type JsonObject } from "../json.js";
import type { OnceCall } from "./entries.js";

/** Calls with one tool and the same arguments, as places in the ledger. Every list is in rising order. */
interface Alike {
  byOrigin: Map<string, number[]>;
  byBasis: Map<number, { succeeded: number[]; others: number[] }>;
}

/** The `once` calls of a run, found by what they do. */
export class OnceLedger {
  private readonly calls: OnceCall[] = [];
  private readonly places = new Map<string, number>();
  private readonly byContent = new Map<string, Alike>();

  /** Oldest first. */
  get all(): OnceCall[] {
    return [...this.calls];
  }

  /** A call that is known by its key keeps its place, and takes only the new outcome and result. */
  add(given: OnceCall): void {
    const place = ensure(this.places, given.key, () => this.calls.length);
    const known = this.calls[place];
    const call = known ?? given;
    const { byOrigin, byBasis } = ensure(
      this.byContent,
      digest([call.tool, call.args]),
      (): Alike => ({ byOrigin: new Map(), byBasis: new Map() }),
    );
    const { succeeded, others } = ensure(byBasis, call.basis, () => ({ succeeded: [], others: [] }));
    const listFor = ({ outcome }: OnceCall): number[] => (outcome === "succeeded" ? succeeded : others);
    if (known) {
      listFor(known).splice(listFor(known).lastIndexOf(place), 1);
      Object.assign(known, { outcome: given.outcome, result: given.result });
    } else {
      this.calls.push(call);
      ensure(byOrigin, call.origin, () => []).push(place);
    }
    // Calls end in much the order that they began, so a search from the end is short.
    listFor(call).splice(listFor(call).findLastIndex((other) => other < place) + 1, 0, place);
  }

  /** The calls with this tool and these arguments, oldest first. */
  like(tool: string, args: JsonObject): OnceCall[] {
    return this.at([...(this.byContent.get(digest([tool, args]))?.byOrigin.values() ?? [])].flat());
  }

  /**
   * The few calls with this tool and these arguments that can be a new call's twin, oldest first: all those of its
   * `origin`, and for each basis the first that succeeded and the last that did not.
   */
  candidates(tool: string, args: JsonObject, origin: string): OnceCall[] {
    const alike = this.byContent.get(digest([tool, args]));
    if (!alike) return [];
    const ends = [...alike.byBasis.values()].flatMap(({ succeeded, others }) => [
      ...succeeded.slice(0, 1),
      ...others.slice(-1),
    ]);
    return this.at([...ends, ...(alike.byOrigin.get(origin) ?? [])]);
  }

  private at(places: number[]): OnceCall[] {
    return [...new Set(places)].sort((a, b) => a - b).flatMap((place) => this.calls[place] ?? []);
  }
}

function ensure<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
