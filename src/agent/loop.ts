import pLimit from "p-limit";
import { canonical, digest } from "../json.js";
import { type FunctionSpec, type ModelCall, ModelError, type Reply } from "../models/model.js";
import { countTokens } from "../models/tokens.js";
import { TIERS, type Tier } from "../plan/schema.js";
import { ask, stopForOutage } from "./ask.js";
import { ContextWindow } from "./context-window.js";
import type { Conversation, Outcome, Verdict } from "./conversation.js";
import { complain, type Response, readArguments, respond, tell } from "./respond.js";
import { shorten } from "./shorten.js";
import { recordOpening } from "./transcript.js";
import { allFinished, type Conversing } from "./work.js";

/** Attempts to finish that may go back to the model, before the next one that is wrong ends the conversation. */
const MENDS = 3;
const SAME_FAILURES = 3;
const FAILURES_PER_TIER = 2;
/** Times that a request is halved when the server says that it is too long. */
const SQUEEZES = 3;

/** A share of the window, and the most tokens that it takes however large the window is. */
const PROMPT = { share: 0.55, most: 32_000 };

const CUT_OFF = "Your reply was cut off at the output limit, so nothing in it was done. Send a shorter one.";

export function tierAbove(tier: Tier, steps: number): Tier {
  return TIERS[Math.min(TIERS.indexOf(tier) + steps, TIERS.length - 1)] ?? tier;
}

/**
 * The one model-and-tools loop. Every reply and result is in the journal before it is used, so a conversation that
 * is entered again replays them and goes on where it stopped.
 */
export async function converse<Value>(work: Conversing, conversation: Conversation<Value>): Promise<Outcome<Value>> {
  const { scope, maxTurns } = conversation;
  const context = new ContextWindow(work, scope);
  const callIds = new Set<string>();
  const failuresByCall = new Map<string, number>();
  let paging = await begin(work, conversation);
  let { tier } = conversation;
  let failures = 0;
  let mends = 0;

  for (let turn = 0; turn < maxTurns; turn++) {
    if (failures >= FAILURES_PER_TIER && tierAbove(tier, 1) !== tier) {
      tier = tierAbove(tier, 1);
      failures = 0;
      context.changeModel();
    }
    const reply = await takeTurn(work, { scope, turn, tier, context, paging, callIds });
    if (typeof reply === "string") return { status: "failed", error: reply };
    const { calls } = reply.message;
    for (const { id } of calls) callIds.add(id);

    const room = context.resultRoom(work.session.run.asks.get(`${scope}/${turn}`)?.contextWindow ?? 0, calls.length);
    const responses = await answerReply(work, conversation, turn, reply, room);
    const endings = responses.flatMap(({ ending }) => ending ?? []);
    const ending = endings.find(({ status }) => status === "failed") ?? endings[0];
    if (ending) return ending;

    paging ||= responses.some(({ cut }) => cut);
    for (const [position, { problem, mend }] of responses.entries()) {
      if (problem === undefined) continue;
      failures++;
      if (mend && ++mends > MENDS)
        return { status: "failed", error: `The model did not get it right in ${mends} tries. ${problem}` };
      const call = calls[position];
      if (mend || !call) continue;
      const signature = canonical([call.name, readArguments(call.args), problem]);
      const count = (failuresByCall.get(signature) ?? 0) + 1;
      failuresByCall.set(signature, count);
      if (count >= SAME_FAILURES)
        return {
          status: "failed",
          error: `The same call to ${call.name} failed ${count} times: ${shorten(problem, 300)}`,
        };
    }
  }
  return {
    status: "failed",
    error: `It did not finish within its limit of ${maxTurns} turns ("maxTurns", "turnsPerStep").`,
  };
}

/** Journals the opening messages. Gives whether they hold text that was cut short. */
async function begin<Value>(
  work: Conversing,
  { scope, system, tools, finishers, tier, prompt }: Conversation<Value>,
): Promise<boolean> {
  const { session } = work;
  if (!session.run.prompts.has(scope) || (await hasShrunk(work, `${scope}/0`, tier))) {
    const { contextWindow, needsExamples } = await work.models(tier);
    const functions: FunctionSpec[] = [
      ...tools.map(({ tool: { name, description, parameters }, note }) => ({
        name,
        description: note ? `${description} ${note}` : description,
        parameters,
      })),
      ...finishers.map(({ spec }) => (needsExamples ? spec : { ...spec, examples: undefined })),
    ];
    const free = Math.max(contextWindow - countTokens(JSON.stringify({ system, functions })), 0);
    const text = await prompt(Math.floor(Math.min(PROMPT.most, free * PROMPT.share)));
    await recordOpening(session, scope, { system, functions }, text);
  }
  return session.run.prompts.get(scope)?.text.includes("call read_more with") ?? false;
}

/** Whether the window was lowered while a first request went unanswered, as it is after a server refuses one. */
async function hasShrunk({ session: { run }, models }: Conversing, key: string, tier: Tier): Promise<boolean> {
  const asked = run.asks.get(key);
  return asked !== undefined && !run.replies.has(key) && (await models(tier)).contextWindow < asked.contextWindow;
}

interface Turn {
  scope: string;
  turn: number;
  tier: Tier;
  context: ContextWindow;
  paging: boolean;
  callIds: ReadonlySet<string>;
}

/** The model's reply, or why none can be had. */
async function takeTurn(
  work: Conversing,
  { scope, turn, tier, context, paging, callIds }: Turn,
): Promise<Reply | string> {
  const key = `${scope}/${turn}`;
  const { replies, asks } = work.session.run;
  const recorded = replies.get(key);
  if (recorded) {
    context.adopt(asks.get(key)?.window ?? { from: 0 });
    return recorded;
  }
  const model = await work.models(tier);
  for (let squeeze = 0; squeeze <= SQUEEZES; squeeze++) {
    const window = await context.fit(turn, model.contextWindow, paging, squeeze);
    if (!window) break;
    const reply = await ask(work, {
      key,
      model,
      tier,
      window,
      mend: (received) => withUniqueIds(received, key, callIds),
    });
    if (!(reply instanceof ModelError)) return reply;
    if (reply.kind !== "overflow" || window.from === turn) throw stopForOutage(work, reply);
    context.shrink(turn);
  }
  return `The task does not fit the context window of ${model.name}. Split it, or set a larger "contextWindow".`;
}

/** Nine letters and digits is the one form of id that every provider takes. */
function withUniqueIds(reply: Reply, key: string, taken: ReadonlySet<string>): Reply {
  const seen = new Set<string>();
  const calls = reply.message.calls.map((call, position): ModelCall => {
    const id = call.id && !taken.has(call.id) && !seen.has(call.id) ? call.id : digest([key, position]).slice(0, 9);
    seen.add(id);
    return { ...call, id };
  });
  return { ...reply, message: { ...reply.message, calls } };
}

/** One response for each call in a reply, or one for a reply that has none. */
async function answerReply<Value>(
  work: Conversing,
  conversation: Conversation<Value>,
  turn: number,
  reply: Reply,
  room: number,
): Promise<Response<Value>[]> {
  const { scope, finishers, toolTurns = Number.POSITIVE_INFINITY } = conversation;
  const { calls, content } = reply.message;
  const turnKey = `${scope}/${turn}`;
  const settle = async (key: string, judge: () => Verdict<Value>): Promise<Response<Value>> => {
    const objected = work.session.run.notes.get(key)?.text;
    const verdict: Verdict<Value> = objected
      ? { status: "mend", problem: objected }
      : reply.truncated
        ? { status: "mend", problem: CUT_OFF }
        : judge();
    if (verdict.status !== "mend") return { ending: verdict };
    await tell(work, key, shorten(verdict.problem, room), { failed: true });
    return { problem: verdict.problem, mend: true };
  };
  if (calls.length === 0) return [await settle(turnKey, () => conversation.acceptText(content.trim()))];

  const closed =
    turn >= toolTurns ? `There are no more turns for tools. Call ${finishers[0]?.spec.name} now.` : undefined;
  const finisherOf = (call: ModelCall): (typeof finishers)[number] | undefined =>
    finishers.find(({ spec }) => spec.name === call.name);
  const limit = pLimit(work.limits.concurrency);
  const responses = await allFinished(
    calls.map(async (call, position): Promise<Response<Value>> => {
      const situation = { work, conversation, key: `${turnKey}/${position}`, room, closed };
      if (finisherOf(call)) return {};
      return reply.truncated ? complain(situation, CUT_OFF) : limit(() => respond(situation, call));
    }),
  );
  if (responses.some(({ ending }) => ending)) return responses;

  // A model that finishes in the same breath as it calls tools has not seen how they went.
  const hasty = responses.some(({ problem }) => problem !== undefined);
  for (const [position, call] of calls.entries()) {
    const finisher = finisherOf(call);
    if (!finisher) continue;
    responses[position] = await settle(`${turnKey}/${position}`, () => {
      const args = readArguments(call.args);
      if (typeof args === "string") return { status: "mend", problem: args };
      const verdict = finisher.accept(args);
      return hasty && verdict.status === "done"
        ? { status: "mend", problem: "Not accepted, since another call in the same reply failed." }
        : verdict;
    });
    if (responses[position]?.ending) break;
  }
  return responses;
}
