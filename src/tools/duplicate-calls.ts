import { type JsonObject, own } from "../json.js";
import { sameWork } from "../plan/step-fields.js";
import type { OnceCall } from "../run/entries.js";
import { scopeOf, stepKey } from "../run/keys.js";
import type { PlanRecord, RunRecord } from "../run/run-record.js";
import { type CanonicalCall, identityNow } from "./canonical-call.js";
import type { Tool } from "./tool.js";

/** Caches `stepsAsApproved`: every element of an `each` step asks for it, and it compares the whole list. */
const unchangedSteps = new WeakMap<PlanRecord, Set<string>>();

/**
 * Stops a `once` call from being made twice by accident, as when a revision would send the same email again.
 * Returns an earlier call with the same canonical form, unless a person approved both calls. It prefers the first
 * that succeeded, whose result can be reused. Otherwise it returns the latest, and the caller must ask a person.
 */
export function findDuplicateCall(
  run: RunRecord,
  key: string,
  tool: Tool,
  call: Omit<CanonicalCall, "value">,
): OnceCall | undefined {
  const grant = run.grantOf(scopeOf(key).stepId ?? "");
  const repeatApproved = run.plans.some(({ revision, repeats }) =>
    repeats.some((id) => grant === stepKey(revision, id)),
  );
  const origin = run.originOf(key);
  const isApproved = countsAsApproved(run, key);

  function approvedBoth(earlier: OnceCall): boolean {
    if (!isApproved) return false;
    // Under the same approval: the plan showed the calls as two steps, or as two elements of a list.
    if (earlier.basis === run.plan?.basis) return earlier.origin !== origin;
    // Under a later approval: its request warned that this step repeats a call which succeeded.
    return repeatApproved && earlier.outcome === "succeeded";
  }

  run.once.identify(tool.name, (written) => identityNow(tool, written));
  const duplicates = run.once
    .candidates({ ...call, tool: tool.name }, origin)
    .filter((earlier) => !approvedBoth(earlier));
  return duplicates.find(({ outcome }) => outcome === "succeeded") ?? duplicates.at(-1);
}

/** The `once` calls made so far that are the same as a call with these written arguments, oldest first. */
export function callsLike(run: RunRecord, tool: Tool, written: JsonObject): OnceCall[] {
  if (run.once.isEmpty) return [];
  run.once.identify(tool.name, (stored) => identityNow(tool, stored));
  return run.once.like({ tool: tool.name, written, identity: identityNow(tool, written) });
}

/**
 * Whether what this call's step does was approved as it stands: by a person, or by `autoApprove` for a run's first plan.
 * A revision that fits inside the approved grants runs without being shown, so only its unchanged steps count.
 */
export function countsAsApproved(run: RunRecord, key: string): boolean {
  const { plan } = run;
  if (!plan?.signed) return false;
  // Only a revision that ran without being shown has `slots`.
  if (!plan.slots) return true;
  const unchanged = unchangedSteps.get(plan) ?? stepsAsApproved(run, plan);
  unchangedSteps.set(plan, unchanged);
  return unchanged.has(scopeOf(key).stepId ?? "");
}

/** The ids of a revision's steps that do exactly the same work as the approved step whose grant they took over. */
function stepsAsApproved(run: RunRecord, { plan, slots, basis }: PlanRecord): Set<string> {
  const approvedSteps = run.plans.find(({ revision }) => revision === basis)?.plan.steps;
  const same = plan.steps.filter((step) => {
    const approved = approvedSteps?.find(({ id }) => id === own(slots, step.id));
    return approved !== undefined && sameWork(step, approved);
  });
  return new Set(same.map(({ id }) => id));
}
