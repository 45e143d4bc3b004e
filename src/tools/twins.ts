import type { JsonObject } from "../json.js";
import type { OnceCall } from "../run/entries.js";
import { scopeOf } from "../run/keys.js";
import type { RunRecord } from "../run/record.js";

/**
 * The earlier `once` call that this one would repeat: one with the same tool and arguments, which no person
 * approved as a separate step or element. One that succeeded comes before any other.
 */
export function twinOf(run: RunRecord, key: string, tool: string, args: JsonObject): OnceCall | undefined {
  const { basis, signed } = run.plan ?? {};
  const slot = run.slotOf(scopeOf(key).stepId ?? "");
  const repeatApproved = run.plans.some(({ revision, repeats }) => repeats.some((id) => slot === `${revision}:${id}`));
  const origin = run.originOf(key);
  const isSeparate = (earlier: OnceCall): boolean =>
    earlier.basis === basis ? earlier.origin !== origin : repeatApproved && earlier.outcome === "succeeded";
  const twins = run.once.like(tool, args).filter((earlier) => earlier.key !== key && !(signed && isSeparate(earlier)));
  return twins.find(({ outcome }) => outcome === "succeeded") ?? twins.at(-1);
}
