// What `each` and `follows` share: naming an element, running it, and adding up the results.
import { setImmediate as yieldToTimers } from "node:timers/promises";
import { allFinished, type Outcome } from "../agent/conversation.js";
import { truncate } from "../agent/truncate.js";
import { asText, digest, type Json } from "../json.js";
import { fill, UnresolvedReference } from "../plan/references.js";
import type { Step } from "../plan/schema.js";
import type { EntryOf } from "../run/entries.js";
import type { RunRecord } from "../run/run-record.js";
import type { StepState } from "../run/schema.js";
import type { NodeContext } from "../runtime/node-context.js";
import { jsonBytes, MAX_STEP_OUTPUT_BYTES, STEP_OUTPUT_TOO_LARGE } from "./output-limits.js";
import { type Answer, runInstance } from "./run-instance.js";
import { type Attempt, attemptKey, lookupFor, type StepInstance } from "./step-instance.js";

const FAILURES_LISTED = 50;
const ELEMENTS_BETWEEN_YIELDS = 8;

/** One item of a step's list, and the key of its journal entry. */
export interface KeyedElement extends StepInstance {
  element: NonNullable<StepInstance["element"]>;
  key: string;
}

/**
 * An element that can run. `signature`, a stored name, is a digest of the work to be done and no person's signature.
 * By it, a revision recognises a finished element even under another step id or at another position.
 */
export interface Element extends KeyedElement {
  signature: string;
}

/** Gives each item of a step's list its key. */
export function keyedElements(context: NodeContext, step: Step, attempt: Attempt, list: Json[]): KeyedElement[] {
  return list.map((item, index) => {
    const instance = { step, attempt, element: { index, item } };
    return { ...instance, key: attemptKey(context, instance) };
  });
}

/** Makes the function that digests an element's work. `needs` are the steps whose whole outputs every element gets. */
export function workDigester(run: RunRecord, step: Step, needs: string[]): (keyed: KeyedElement) => string {
  const { tool, args, script, inputs, task = script, role, output, wait } = step;
  const given = task === undefined ? [] : needs.map((need) => run.state(need).output);
  const shared = digest([tool, role, output, given, ...(script === undefined ? [] : [script, inputs])]);
  return (keyed) => {
    const { item } = keyed.element;
    if (wait) return digest([wait, item]);
    const ownWork = unlessUnresolved(() =>
      script === undefined ? fill(task === undefined ? (args ?? {}) : [task, "{{item}}"], lookupFor(run, keyed)) : item,
    );
    return digest([shared, ownWork ?? item]);
  };
}

/** Makes a function that tells equal digests apart, by adding how many times it has seen each. */
export function numberer(): (content: string) => string {
  const seen = new Map<string, number>();
  return (content) => {
    seen.set(content, (seen.get(content) ?? 0) + 1);
    return `${content.slice(0, 20)}.${seen.get(content)}`;
  };
}

/** Counts the elements that have ended. */
export function progressOf(run: RunRecord, elements: KeyedElement[]): NonNullable<StepState["progress"]> {
  const progress: NonNullable<StepState["progress"]> = { done: 0, failed: 0, total: elements.length };
  const ended = elements.flatMap(({ key }) => run.elements.get(key) ?? []);
  for (const ending of ended.map((entry) => run.endingOf(entry))) progress[ending] = (progress[ending] ?? 0) + 1;
  return progress;
}

/** The entry that gives an element its output from an earlier revision or a fork's parent, if it finished there. */
export function carriedEntry({ key, signature }: Element, carried: Map<string, Json>): EntryOf<"element">[] {
  return carried.has(signature) ? [{ type: "element", key, signature, output: carried.get(signature) }] : [];
}

/**
 * Hands each element of `queue` to `handle`, several at a time. `elements` are all that the step has. Returns a
 * failure if it stopped because their outputs grew too large.
 */
export async function workThrough(
  { session, limits }: NodeContext,
  elements: KeyedElement[],
  queue: Iterator<Element> | AsyncIterator<Element>,
  handle: (element: Element) => Promise<void>,
): Promise<Outcome<Json> | undefined> {
  const { run } = session;
  const bytesOf = ({ key }: KeyedElement): number => jsonBytes(run.elements.get(key)?.output);
  let outputBytes = elements.reduce((sum, keyed) => sum + bytesOf(keyed), 0);
  const worker = async (): Promise<void> => {
    let handled = 0;
    for (let next = await queue.next(); !next.done && outputBytes <= MAX_STEP_OUTPUT_BYTES; next = await queue.next()) {
      await handle(next.value);
      outputBytes += bytesOf(next.value);
      // Quick tools and a synchronous store never leave the microtask queue, which would starve the lease and Ctrl-C.
      if (++handled % ELEMENTS_BETWEEN_YIELDS === 0) await yieldToTimers();
    }
  };
  // One worker reads even an empty queue, since a follower's queue is what waits for its leader to end.
  await allFinished(
    Array.from({ length: Math.min(limits.concurrency, elements.length || 1) }, () =>
      worker().catch((error) => Promise.reject(session.halt(error))),
    ),
  );
  if (outputBytes <= MAX_STEP_OUTPUT_BYTES) return undefined;
  const ran = elements.filter(({ key }) => run.elements.has(key)).length;
  return {
    status: "failed",
    error: `It stopped after ${ran} of ${elements.length} elements. ${STEP_OUTPUT_TOO_LARGE}`,
  };
}

/** Runs an element, and journals its result unless it waits for a person. */
export async function runElement(context: NodeContext, element: Element, answer: Answer | undefined): Promise<void> {
  context.session.throwIfHalted();
  const outcome = await runInstance(context, element, answer).catch((error): Outcome<Json> => {
    if (!(error instanceof UnresolvedReference)) throw error;
    return { status: "failed", error: error.message };
  });
  if (outcome.status === "waiting") return;
  const { key, signature } = element;
  await context.session.append({
    type: "element",
    key,
    signature,
    ...(outcome.status === "done" ? { output: outcome.value } : { error: outcome.error }),
  });
}

/** The outcome of a step with no element left to run: failed if any failed, or else the list of outputs. */
export function outcomeOfElements(run: RunRecord, elements: KeyedElement[]): Outcome<Json> {
  const failed = elements.filter(({ key }) => run.elements.get(key)?.error !== undefined);
  if (failed.length === 0)
    return { status: "done", value: elements.map(({ key }) => run.elements.get(key)?.output ?? null) };
  const lines = failed
    .slice(0, FAILURES_LISTED)
    .map(
      ({ key, element }) =>
        `[${element.index}] ${truncate(asText(element.item), 40)}: ${truncate(run.elements.get(key)?.error ?? "", 100)}`,
    );
  if (failed.length > lines.length) lines.push(`and ${failed.length - lines.length} more, which the trace lists.`);
  return { status: "failed", error: `${failed.length} of ${elements.length} elements failed:\n${lines.join("\n")}` };
}

/** Returns `undefined` if `read` meets a reference that cannot be filled. `runElement` reports that error later. */
export function unlessUnresolved<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnresolvedReference) return undefined;
    throw error;
  }
}
