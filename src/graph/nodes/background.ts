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
