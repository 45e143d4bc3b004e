import { shorten, shortenAll } from "../../agent/shorten.js";
import type { Work } from "../work.js";

const EXCHANGES_SHOWN = 10;

/** The goal, after what was said earlier in the thread, which it may answer or build on. */
export function goalInContext({ session }: Work, room: number): string {
  const { run, journal } = session;
  const goal = `Goal: ${shorten(run.start.goal || "Carry out the plan.", room * 0.9)}`;
  const exchanges = journal.runs.flatMap(({ start, end }) => [
    ...(start.earlier ?? []),
    ...(start === run.start ? [] : [{ goal: start.goal, answer: end?.answer ?? `(The run was ${end?.status}.)` }]),
  ]);
  if (exchanges.length === 0) return goal;
  const lines = exchanges
    .slice(-EXCHANGES_SHOWN)
    .flatMap((exchange) => [`User: ${exchange.goal}`, `You: ${exchange.answer}`]);
  return `Earlier in this conversation:\n${shortenAll(lines, Math.min(room * 0.3, 3000)).join("\n")}\n\n${goal}`;
}

/** The exchanges just before a goal that ran no plan. After a question back, the goal alone may be just "Oslo". */
export function leadUp({ session }: Work, room: number): string {
  const { run, journal } = session;
  const before = journal.runs.slice(0, journal.runs.indexOf(run));
  const talk = before.slice(before.findLastIndex(({ plan, end }) => plan || end?.status !== "done") + 1);
  if (run.start.plan || talk.length === 0) return "";
  const lines = talk
    .slice(-EXCHANGES_SHOWN)
    .flatMap(({ start, end }) => [`User: ${start.goal}`, `Planner: ${end?.answer}`]);
  return `Said just before the goal:\n${shortenAll(lines, Math.min(room, 500)).join("\n")}`;
}

/** What people asked to have changed. It is part of the goal from then on. */
export function wishes({ session }: Work, room: number): string {
  const said = session.run.plans.flatMap(({ feedback, source }) => [
    ...(source === "edit"
      ? ["The user edited the plan. Where it now differs from the goal, the plan is what they want."]
      : []),
    ...(feedback ? [`The user asked for this change to the plan: ${feedback}`] : []),
  ]);
  return shortenAll(said, room).join("\n");
}
