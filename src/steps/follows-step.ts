import type { LimitFunction } from "p-limit";
import type { Outcome } from "../agent/conversation.js";
import { digest, type Json, type JsonObject } from "../json.js";
import { fill } from "../plan/references.js";
import { isToolStep, type Step } from "../plan/schema.js";
import { elementResult } from "../run/element-results.js";
import { followerCallsKey, scopeOf } from "../run/keys.js";
import { carriedElements, lookupIn } from "../run/outputs.js";
import { isRunnable } from "../run/phase.js";
import { isFinal, type RunRecord } from "../run/run-record.js";
import type { Session } from "../run/session.js";
import type { NodeContext } from "../runtime/node-context.js";
import {
  carriedEntry,
  type Element,
  type KeyedElement,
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

/** A follower is `blocked` once it has done all that it can for a leader that failed. A revision can finish it. */
export type FollowerOutcome = Outcome<Json> | { status: "blocked"; error: string };

/**
 * Runs a step once for each element of its leader, as soon as that element has succeeded. Calls that need confirmation
 * are gathered until the leader ends or waits, and then put to a person in one request.
 */
export async function runFollower(
  context: NodeContext,
  step: Step,
  attempt: Attempt,
  limitConcurrency: LimitFunction,
): Promise<FollowerOutcome> {
  const { session } = context;
  const { run } = session;
  const leaderId = step.follows ?? "";
  const leaders = run.plan?.leaders.get(step.id) ?? [];
  // A leader with no progress ended before it had a list.
  const list = run.state(leaderId).progress && (fill(leaders.at(-1)?.each ?? null, lookupIn(run)) ?? []);
  if (!Array.isArray(list)) return { status: "blocked", error: `It follows "${leaderId}", which did not finish.` };
  const elements = keyedElements(context, step, attempt, list);
  await session.appendUnlessHalted(() => [
    { type: "step", stepId: step.id, state: { status: "running", progress: progressOf(run, elements) } },
  ]);

  const scope = attemptKey(context, { step, attempt });
  const asked: string[] = [];
  while (run.requests.has(followerCallsKey(scope, asked.length))) asked.push(followerCallsKey(scope, asked.length));
  const answers = answersTo(run, asked);
  if ("status" in answers) return answers;

  const carried = attempt.number === 0 ? carriedElements(run) : new Map<string, Json>();
  const toConfirm: CallToConfirm[] = [];
  const handle = async (element: Element): Promise<void> => {
    const { index } = element.element;
    if (carried.has(element.signature)) return session.append(...carriedEntry(element, carried));
    if (answers.undecided.has(index)) return;
    const answer = answers.decided.get(index);
    const call = answer ? undefined : await callToConfirm(context, element);
    if (call) toConfirm.push(call);
    else await limitConcurrency(() => runElement(context, element, answer));
  };
  const ifReady = readyElements(run, step, leaders, elements);
  const queue = asTheyGetReady(session, leaderId, elements.length, ifReady);
  const failure = await workThrough(context, elements, queue, handle).finally(() => queue.return(undefined));
  if (failure) return failure;
  toConfirm.sort((a, b) => a.index - b.index);
  await askAboutCalls(context, followerCallsKey(scope, asked.length), toConfirm);

  if (!isFinal(run.state(leaderId)) || elements.some((_, index) => ifReady(index))) return { status: "waiting" };
  return finish(session, step, elements);
}

/**
 * Makes the function that gives the element at an index, if it is ready: it has not run, and its leaders' elements have
 * all succeeded. Equal items are numbered in list order, so a signature does not depend on which was ready first.
 */
function readyElements(
  run: RunRecord,
  step: Step,
  leaders: Step[],
  elements: KeyedElement[],
): (index: number) => Element | undefined {
  const otherNeeds = (step.needs ?? []).filter((need) => !leaders.some(({ id }) => id === need));
  const digestWork = workDigester(run, step, otherNeeds);
  const numbered = numberer();
  const itemNames = elements.map(({ element }) => numbered(digest(element.item)));
  return (index) => {
    const keyed = elements[index];
    if (!keyed || run.elements.has(keyed.key)) return undefined;
    const followed: JsonObject = {};
    for (const leader of leaders) {
      const result = elementResult(run, leader, index);
      if (result === undefined) return undefined;
      followed[leader.id] = result;
    }
    const ready = { ...keyed, element: { ...keyed.element, followed } };
    const shown = isToolStep(step) ? [] : Object.values(followed);
    return { ...ready, signature: digest([digestWork(ready), shown, itemNames[index]]).slice(0, 20) };
  };
}

/** Yields each element once, when it is ready. Ends when the leader has ended, or waits for a person. */
async function* asTheyGetReady(
  session: Session,
  leaderId: string,
  count: number,
  ifReady: (index: number) => Element | undefined,
): AsyncGenerator<Element> {
  const toCheck = new Set(Array(count).keys());
  const yielded = new Set<number>();
  let wake = (): void => {};
  const onHalt = (): void => wake();
  const stopListening = session.journal.listen((entry) => {
    const { stepId, index } = entry.type === "element" ? scopeOf(entry.key) : {};
    if (stepId === leaderId && index !== undefined) toCheck.add(index);
    wake();
  });
  session.noNewWork.addEventListener("abort", onHalt);
  try {
    for (;;) {
      for (const index of toCheck) {
        toCheck.delete(index);
        const element = yielded.has(index) ? undefined : ifReady(index);
        if (!element) continue;
        yielded.add(index);
        yield element;
      }
      session.throwIfHalted();
      if (!isRunnable(session.run, leaderId)) return;
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  } finally {
    stopListening();
    session.noNewWork.removeEventListener("abort", onHalt);
  }
}

/** The outcome of a follower whose leader has ended, and which has run every element that it can. */
async function finish(
  session: Session,
  { id, follows = "" }: Step,
  elements: KeyedElement[],
): Promise<FollowerOutcome> {
  const { run } = session;
  const progress = progressOf(run, elements);
  const { skipped: heldBack = 0 } = run.state(follows).progress ?? {};
  if (heldBack > 0) {
    progress.skipped = (progress.skipped ?? 0) + heldBack;
    await session.append({ type: "step", stepId: id, state: { status: "running", progress } });
  }
  const outcome = outcomeOfElements(run, elements);
  if (outcome.status !== "done" || run.state(follows).status === "done") return outcome;
  const error = `It ran for ${progress.done} of ${elements.length} elements. It follows "${follows}", which did not finish.`;
  return { status: "blocked", error };
}
