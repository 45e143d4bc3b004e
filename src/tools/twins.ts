import { type JsonObject, own, sameJson } from "../json.js";
import type { OnceCall } from "../run/entries.js";
import { scopeOf } from "../run/keys.js";
import type { RunRecord } from "../run/record.js";

/** The fields of a step that say which calls it makes. */
const WORK = ["tool", "args", "task", "each"] as const;

/**
 * The earlier `once` call that this one would repeat: one with the same tool and arguments, which no person
 * approved as a separate step or element. One that succeeded comes before any other.
 */
export function twinOf(run: RunRecord, key: string, tool: string, args: JsonObject): OnceCall | undefined {
  const slot = run.slotOf(scopeOf(key).stepId ?? "");
  const repeatApproved = run.plans.some(({ revision, repeats }) => repeats.some((id) => slot === `${revision}:${id}`));
  const origin = run.originOf(key);
  const signed = isSigned(run, key);
  const isSeparate = (earlier: OnceCall): boolean =>
    earlier.basis === run.plan?.basis ? earlier.origin !== origin : repeatApproved && earlier.outcome === "succeeded";
  const twins = run.once.like(tool, args).filter((earlier) => earlier.key !== key && !(signed && isSeparate(earlier)));
  return twins.find(({ outcome }) => outcome === "succeeded") ?? twins.at(-1);
}

/** Whether a person approved the work of this call's step. A revision that only fits inside a grant was never shown. */
export function isSigned(run: RunRecord, key: string): boolean {
  const { plan } = run;
  if (!plan?.signed) return false;
  if (!plan.slots) return true;
  const { stepId = "" } = scopeOf(key);
  const approvedId = own(plan.slots, stepId);
  const step = plan.plan.steps.find(({ id }) => id === stepId);
  const approved = run.plans
    .find(({ revision }) => revision === plan.basis)
    ?.plan.steps.find(({ id }) => id === approvedId);
  return approved !== undefined && WORK.every((field) => sameJson(step?.[field] ?? null, approved[field] ?? null));
}
