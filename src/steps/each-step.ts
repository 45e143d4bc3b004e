import type { LimitFunction } from "p-limit";
import type { Outcome } from "../agent/conversation.js";
import { truncate } from "../agent/truncate.js";
import { asText, type Json } from "../json.js";
import { fill } from "../plan/references.js";
import type { Step } from "../plan/schema.js";
import { requestKey } from "../run/keys.js";
import { carriedElements, lookupIn } from "../run/outputs.js";
import type { NodeContext } from "../runtime/node-context.js";
import { claimsOf } from "../tools/signed-claims.js";
import {
  carriedEntry,
  type Element,
  keyedElements,
  numberer,
  outcomeOfElements,
  progressOf,
  runElement,
  workDigester,
  workThrough,
} from "./elements.js";
import { answersTo, askAboutCalls, type CallToConfirm, callToConfirm } from "./grouped-calls.js";
import { type Attempt, attemptKey } from "./step-instance.js";

/**
 * Runs a step once for each element of its list. Each element has its own entry, so a finished one never runs again.
 * If any calls need confirmation, a person is asked about them all at once, before any unsigned element runs.
 */
export async function runEach(
  context: NodeContext,
  step: Step,
  attempt: Attempt,
  limitConcurrency: LimitFunction,
): Promise<Outcome<Json>> {
  const { session, limits } = context;
  const { run } = session;
  const list = fill(step.each ?? "", lookupIn(run)) ?? [];
  const named = truncate(asText(step.each ?? ""), 40);
  if (!Array.isArray(list))
    return { status: "failed", error: `"each" needs a list, but ${named} is ${truncate(JSON.stringify(list), 60)}` };
  if (list.length > limits.items)
    return {
      status: "failed",
      error: `${named} has ${list.length} elements, and the limit "items" is ${limits.items}.`,
    };

  const elements = elementsOf(context, step, attempt, list);
  const unfinished = (): Element[] => elements.filter(({ key }) => !run.elements.has(key));
  const carried = attempt.number === 0 ? carriedElements(run) : new Map<string, Json>();
  await session.appendUnlessHalted(() => [
    { type: "step", stepId: step.id, state: { status: "running", progress: progressOf(run, elements) } },
    ...unfinished().flatMap((element) => carriedEntry(element, carried)),
  ]);

  const key = requestKey(attemptKey(context, { step, attempt }), "calls");
  if (!run.requests.has(key)) {
    const listed: CallToConfirm[] = [];
    for (const element of unfinished()) {
      const call = await callToConfirm(context, element);
      if (call) listed.push(call);
    }
    await askAboutCalls(context, key, listed);
    session.throwIfHalted();
  }
  const answers = answersTo(run, [key]);
  if ("status" in answers) return answers;
  // Signed calls do not wait for the answer about those that differ.
  if (answers.undecided.size > 0 && !claimsOf(run)?.binds(step.id)) return { status: "waiting" };

  const ready = unfinished().filter(({ element }) => !answers.undecided.has(element.index));
  const failure = await workThrough(context, elements, ready.values(), (element) =>
    limitConcurrency(() => runElement(context, element, answers.decided.get(element.element.index))),
  );
  return failure ?? (unfinished().length > 0 ? { status: "waiting" } : outcomeOfElements(run, elements));
}

/** Gives each item of the list its key and its signature. */
function elementsOf(context: NodeContext, step: Step, attempt: Attempt, list: Json[]): Element[] {
  const digestWork = workDigester(context.session.run, step, step.needs ?? []);
  const numbered = numberer();
  const elements = keyedElements(context, step, attempt, list);
  return elements.map((keyed) => ({ ...keyed, signature: numbered(digestWork(keyed)) }));
}
