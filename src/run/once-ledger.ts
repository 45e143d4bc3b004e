import { digest, type JsonObject } from "../json.js";
import type { OnceCall } from "./entries.js";

/** The `once` calls of a run, found by what they do. */
export class OnceLedger {
  private readonly byKey = new Map<string, OnceCall>();
  private readonly byContent = new Map<string, OnceCall[]>();

  get all(): OnceCall[] {
    return [...this.byKey.values()];
  }

  add(call: OnceCall): void {
    const known = this.byKey.get(call.key);
    if (known) {
      Object.assign(known, { outcome: call.outcome, result: call.result });
      return;
    }
    const content = digest([call.tool, call.args]);
    const twins = this.byContent.get(content) ?? [];
    twins.push(call);
    this.byKey.set(call.key, call);
    this.byContent.set(content, twins);
  }

  /** The calls with this tool and these arguments, oldest first. */
  like(tool: string, args: JsonObject): readonly OnceCall[] {
    return this.byContent.get(digest([tool, args])) ?? [];
  }
}
