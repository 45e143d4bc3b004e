import { messageOf } from "../errors.js";
import { digest, isJsonObject, type Json, type JsonObject } from "../json.js";
import { effectOfCall } from "../plan/catalog.js";
import { QuotaRefusal } from "../rules/quota.js";
import type { ResultEntry } from "../run/entries.js";
import { idempotencyKey, requestKey, scopeOf } from "../run/keys.js";
import { askPerson, formsShown } from "../run/requests.js";
import type { Decision, Request } from "../run/schema.js";
import { Question } from "./builtin/ask-user.js";
import type { CallContext } from "./call-context.js";
import { type CallDetail, callDetails } from "./call-details.js";
import { rulingFor } from "./call-rules.js";
import { type CallForms, canonicalCall, storedForms } from "./canonical-call.js";
import { changeSinceRequest } from "./changed-files.js";
import { countsAsApproved, findDuplicateCall } from "./duplicate-calls.js";
import { heldCall, hold, isCallHeld } from "./held-calls.js";
import { type CheckedCall, invoke } from "./invoke.js";
import { listDrifted, OPEN, type Standing, standingAfter, standingOf } from "./signed-calls.js";
import type { Tool } from "./tool.js";

/** A tool call that a step wants to make, with the step's own checks on it. */
export interface Call {
  key: string;
  tool: Tool;
  /** As written, until the call is checked; from then on, canonical. */
  args: JsonObject;
  written?: JsonObject;
  identity?: string;
  /** Says why the arguments are outside the step's grant, or returns `undefined` when they are inside it. */
  violation(forms: CallForms): string | undefined;
  /**
   * Why a person must see the call first. Asked only of a call that would otherwise be made, since for an agent or a
   * script it also counts the call towards the step's limit.
   */
  confirmationReason(forms: CallForms): string | undefined;
  /** A person's answer to a request that listed this call among others. */
  decision?: Decision;
  /** The call as that request showed it. */
  shown?: CallForms;
  /** Once the call is checked: how it compares with a signed preview, and the signed call that it uses up. */
  standing?: Standing;
  signedAs?: string;
}

/** The call's final result, or `"waiting"` when it needs a person's decision. */
type CallOutcome = ResultEntry | "waiting";

/** Takes every call of a plan that is only being previewed. */
export interface CallInterceptor {
  callTool(call: Call): Promise<CallOutcome>;
}

/**
 * Makes a tool call: works out its canonical form, checks the grant and the rules, looks for a duplicate `once` call,
 * asks for confirmation and signatures if needed, then journals and runs it. Every tool call goes through here. Called
 * again with the same key, it continues from where it stopped.
 */
export async function callTool(context: CallContext & { dryRun?: CallInterceptor }, call: Call): Promise<CallOutcome> {
  if (context.dryRun) return context.dryRun.callTool(call);
  const { run } = context.session;
  const begun = run.calls.get(call.key);
  if (begun?.result && !begun.result.open) return begun.result;
  if (run.requests.has(requestKey(call.key, "question"))) return relayQuestion(context, call, "");
  if (begun && (begun.effect === "once" || effectOfCall(call.tool, begun.args) === "once")) {
    const settled = await settleUnfinished(context, {
      ...call,
      args: begun.args,
      written: begun.written,
      identity: begun.identity,
    });
    if (settled) return settled;
  }
  if (isCallHeld(run, call.key)) return "waiting";
  const signing = run.signatures.of(call.key);
  const decision = signing?.answer ?? call.decision ?? run.requests.get(requestKey(call.key, "call"))?.decision;
  const edited = decision?.type === "edit" && isJsonObject(decision.args) ? decision.args : undefined;
  const args = begun?.written ?? begun?.args ?? edited ?? call.args;
  const wanted: Call = { ...call, tool: { ...call.tool, effect: effectOfCall(call.tool, args) }, args, decision };
  if (decision?.type === "reject" || decision?.type === "respond") return decline(context, wanted, decision);

  const earlier = begun?.written
    ? { args: begun.args, written: begun.written }
    : ((signing?.requestId ? signing.shown : call.shown) ??
      formsShown(run, requestKey(call.key, "call"))[0] ??
      formsShown(run, requestKey(call.key, "doubt-twin"))[0]);
  const canonical = await canonicalCall(wanted.tool, args, earlier);
  if (typeof canonical === "string") return refuse(context, wanted, canonical);
  // A person wrote the edited arguments, so the grant does not limit them.
  const outside = edited ? undefined : failClosed(() => call.violation(canonical));
  if (outside) return refuse(context, wanted, `The call was refused, as it is outside the approved plan: ${outside}.`);
  const formed = { ...wanted, ...canonical };
  const standing = begun
    ? OPEN
    : decision || (signing?.requestId && !run.signedPreview)
      ? standingAfter(run, formed, decision?.except)
      : await standingOf(context, formed, "call");
  if (standing.status === "leftOut") return leaveOut(context, formed);
  const final = standing.status === "signed" ? standing.shown : canonical;
  const ruling = await rulingFor(context, wanted.tool, final.args);
  const checked = { ...wanted, ...final, standing, signedAs: standing.signedAs, ruling };
  if (ruling.denial) return refuse(context, checked, ruling.denial);
  if (begun) return makeCall(context, checked);
  return wanted.tool.effect === "once"
    ? context.onceQueue(queueKeyOf(context, checked), () => makeUnlessDuplicate(context, checked))
    : confirmAndMake(context, checked);
}

/** Runs a check that returns an objection. If the check throws, its error is the objection, so it fails closed. */
function failClosed(check: () => string | undefined): string | undefined {
  try {
    return check();
  } catch (error) {
    return messageOf(error);
  }
}

/** Whether the tool's own `confirm` asks for a person. A predicate that throws counts as true. */
export async function wantsConfirmation(tool: Tool, value: Record<string, unknown>): Promise<boolean> {
  try {
    return Boolean(typeof tool.confirm === "function" ? await tool.confirm(value) : tool.confirm);
  } catch {
    return true;
  }
}

/**
 * Identical `once` calls share a queue key, so that the second waits and learns how the first ended.
 * Calls that a person approved as separate steps or elements get different keys, and run in parallel.
 */
function queueKeyOf({ session: { run } }: CallContext, { key, identity }: CheckedCall): string {
  return digest([identity, countsAsApproved(run, key) ? run.originOf(key) : ""]);
}

/**
 * Makes a `once` call unless it is a duplicate. Then it reuses the earlier result, or asks a person if there is none.
 */
async function makeUnlessDuplicate(context: CallContext, call: Call & CheckedCall): Promise<CallOutcome> {
  const duplicate = findDuplicateCall(context.session.run, call.key, call.tool, call);
  if (!duplicate) return confirmAndMake(context, call);
  if (duplicate.outcome === "succeeded") return recordInstead(context, call, "twin", { output: duplicate.result });
  const how = duplicate.outcome === "failed" ? `and failed: ${duplicate.result}` : "and never answered.";
  const reason = `The same call was made before, by step "${duplicate.stepId}", ${how}`;
  return (await raiseDoubt(context, call, "twin", reason, duplicate.idempotencyKey)) ?? makeCall(context, call);
}

/** Makes the call, unless a person must confirm it first. */
async function confirmAndMake(context: CallContext, call: Call & CheckedCall): Promise<CallOutcome> {
  if (call.decision) return makeCall(context, call);
  const { key, tool, standing } = call;
  const asked = context.session.run.requests.has(requestKey(key, "call"));
  if (standing?.status === "signed" && !asked) return makeCall(context, call);
  const reason =
    (standing?.status === "drifted" ? standing.reason : undefined) ??
    failClosed(() => call.confirmationReason(call)) ??
    ((asked || (await wantsConfirmation(tool, call.value))) && `${tool.name} is confirmed before it is called.`);
  if (!reason) return makeCall(context, call);
  return asked ? "waiting" : askAbout(context, call, requestKey(key, "call"), reason, standing?.status === "drifted");
}

/** Journals a request about one call. A call that has drifted is listed with an id, so that it can be left out. */
async function askAbout(
  context: CallContext,
  call: Call & CheckedCall,
  key: string,
  reason: string,
  hasDrifted: boolean,
): Promise<"waiting"> {
  const { details, totals, files } = await callDetails(context, [call]);
  const described = describe(call, details[0]);
  const calls = hasDrifted ? listDrifted(context.session.run, call.key, described) : described.calls;
  const request = { ...described, ...(calls && { calls }), totals, reason };
  await askPerson(context.session, key, { kind: "call", ...request }, [call.written], files);
  return "waiting";
}

/**
 * Invokes the tool once its signers have signed, and its file is as they saw it.
 * Turns to a person if it asks a question or its outcome is unknown.
 */
async function makeCall(context: CallContext, call: Call & CheckedCall): Promise<CallOutcome> {
  const held = heldCall(context.session.run, call, call.standing?.status === "signed");
  if (held) {
    const { actor } = scopeOf(call.key);
    if (actor !== "step" && actor !== "preview")
      return refuse(context, call, "The call was refused, as it needs signatures. Make it in a step of the plan.");
    await hold(context, held);
    return "waiting";
  }
  const change = await changeSinceRequest(context, call);
  if (change) return askAbout(context, call, change.key, change.reason, true);
  const result = await invoke(context, call).catch((error: unknown) => {
    if (error instanceof QuotaRefusal) return refuse(context, call, error.message);
    throw error;
  });
  if (result instanceof Question) return relayQuestion(context, call, result.message);
  if (!result.open) return result;
  context.session.throwIfHalted();
  return (await settleUnfinished(context, call)) ?? "waiting";
}

/** Asks a person about a `once` call that began but has no final result. Returns `undefined` if they say to retry. */
function settleUnfinished(context: CallContext, call: Call): Promise<CallOutcome | undefined> {
  const { attempts, result } = context.session.run.calls.get(call.key) ?? {};
  const cause = result?.error ?? "The process ended during the call.";
  return raiseDoubt(
    context,
    call,
    String(attempts),
    `${cause} It is not known whether it had its effect.`,
    idempotencyKey(context.session.run.start.runId, call.key),
  );
}

/**
 * Asks a person whether a `once` call had its effect, and applies the answer. Returns `undefined` for "retry". `name`
 * tells this doubt from others about the same call: the number of the try, or "twin" for an identical earlier call.
 * `doubted` is the idempotency key of the call in doubt.
 */
async function raiseDoubt(
  context: CallContext,
  call: Call,
  name: string,
  reason: string,
  doubted: string,
): Promise<CallOutcome | undefined> {
  const { session } = context;
  const decision = await askPerson(
    session,
    requestKey(call.key, `doubt-${name}`),
    {
      kind: "doubt",
      ...describe(call),
      reason,
      idempotencyKey: doubted,
    },
    call.written && [call.written],
  );
  if (!decision) return "waiting";
  if (decision.type === "happened")
    return recordInstead(context, call, "happened", {
      output: decision.message ?? "A person confirmed that it happened.",
    });
  return decision.type === "retry" ? undefined : decline(context, call, decision);
}

async function relayQuestion(context: CallContext, call: Call, question: string): Promise<CallOutcome> {
  const { stepId = "" } = scopeOf(call.key);
  const decision = await askPerson(context.session, requestKey(call.key, "question"), {
    kind: "question",
    stepId,
    question,
  });
  return decision ? decline(context, call, decision) : "waiting";
}

function describe(
  { key, tool, args }: Call,
  detail?: CallDetail,
): Pick<Extract<Request, { kind: "doubt" }>, "summary" | "diff" | "stepId" | "tool" | "args" | "calls"> {
  const { stepId = "", index } = scopeOf(key);
  const call = { stepId, tool: tool.name, args, ...detail };
  return index === undefined ? call : { ...call, calls: [{ ...call, index }] };
}

/** Journals that a call is not made because a person left it out. That is no failure. */
async function leaveOut({ session }: CallContext, call: Named): Promise<ResultEntry> {
  const { key, tool, identity } = call;
  const result: ResultEntry = {
    type: "result",
    key,
    output: null,
    text: "A person left this call out, so it was not made.",
    instead: { by: "person", leftOut: true, tool: tool.name, ...storedForms(call), identity, effect: tool.effect },
  };
  await session.append(result);
  return result;
}

/**
 * Journals a person's rejection of the call, or the result that they gave in its place, such as a question's answer.
 */
function decline(context: CallContext, call: Call, { type, message }: Decision): Promise<ResultEntry> {
  if (type === "respond") return recordInstead(context, call, "person", { output: message ?? "" });
  return recordInstead(context, call, "rejection", {
    error: `A person rejected the call to ${call.tool.name}${message ? `: ${message}` : "."}`,
  });
}

/** Journals that a call was refused without being made. */
export function refuse(context: CallContext, call: Named, error: string): Promise<ResultEntry> {
  return recordInstead(context, call, "refusal", { error });
}

type Named = Pick<Call, "key" | "args" | "written" | "identity" | "signedAs"> & { tool: Pick<Tool, "name" | "effect"> };

/** Journals a result for a call that is not made. `by` says where the result came from. */
async function recordInstead(
  { session }: CallContext,
  { key, tool, args, written, identity, signedAs }: Named,
  by: NonNullable<ResultEntry["instead"]>["by"],
  outcome: { output: Json } | { error: string },
): Promise<ResultEntry> {
  const result: ResultEntry = {
    type: "result",
    key,
    ...outcome,
    instead: {
      by,
      tool: tool.name,
      ...storedForms({ args, written }),
      ...(by === "happened" && { identity }),
      ...(signedAs && { signedAs }),
      effect: tool.effect,
    },
  };
  await session.append(result);
  return result;
}
