import { messageOf } from "../errors.js";
import { isRecord } from "../json.js";
import { ModelError } from "./model.js";

const LONGEST_DETAIL = 400;
const OVERFLOW =
  /context[ _-]?(length|window|size)|prompt is too long|input (is )?too long|input token count|input tokens exceed|range of input length|exceeded model token limit|maximum prompt length|request too large/i;
const NO_CREDIT = /insufficient[ _](quota|balance|credits)|credit balance|billing_hard_limit/i;
const NO_TOOLS = /not support (tool|function)|tool.{0,40}(requires|not supported)|--jinja|enable-auto-tool-choice/i;
const NO_MODEL = /model.{0,120}(not[ _]found|not exist)|(unknown|invalid|no such) model|not a valid model/i;
const NETWORK =
  /\b(ECONN\w+|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EPIPE|E\w+UNREACH|UND_ERR_\w+)\b|fetch failed|connection error|timed out/i;

/** Whom a failure came from, in a user's terms. */
export interface Origin {
  name: string;
  url?: string;
  urlSetting: string;
  keySetting: string;
  /** Never shown, even when the server repeats them. */
  secrets: string[];
}

/** An error that a server sent inside a successful response. */
export class ServerFault extends Error {
  readonly error: unknown;

  constructor(error: unknown) {
    super(isRecord(error) && typeof error.message === "string" ? error.message : JSON.stringify(error));
    this.error = error;
  }
}

export function classify(error: unknown, origin: Origin): ModelError {
  if (error instanceof ModelError) return error;
  const causes = causesOf(error);
  const status = causes.map(statusOf).find((found) => found !== undefined);
  const labels = causes.flatMap((cause) => [cause.code, cause.type].filter((label) => typeof label === "string"));
  const said = redact(messageOf(error), origin.secrets);
  const evidence = `${said.slice(0, 2000)} ${labels.join(" ")}`;
  const who = `The model "${origin.name}"${origin.url ? ` at ${origin.url}` : ""}`;
  const detail = said.replace(/\s+/g, " ").slice(0, LONGEST_DETAIL);
  const fatal = (advice: string): ModelError => new ModelError("fatal", `${who} failed (${detail}). ${advice}`);
  const transient = (cause: string, advice: string): ModelError =>
    new ModelError("transient", `${who} ${cause}. ${advice}`, retryAfterMs(causes));

  // The server's words are left out, since they often quote part of the key.
  if (status === 401) return new ModelError("fatal", `${who} needs a valid key (401). Set ${origin.keySetting}.`);
  if (status === 402 || NO_CREDIT.test(evidence)) return fatal(`Add credit to the account of ${origin.keySetting}.`);
  if (status === 413 || OVERFLOW.test(evidence) || causes.some((cause) => cause.name === "ContextOverflowError")) {
    const advice = "Set the model's contextWindow to what its server allows.";
    return new ModelError("overflow", `${who} found the request too long (${detail}). ${advice}`);
  }
  if (status === 429) return transient(`is rate limited (${detail})`, "Try later, or lower limits.concurrency.");
  if (NO_TOOLS.test(evidence)) return fatal('Turn on tool calls in its server, or set toolCalling: "text".');
  if (status === 403) return fatal(`Check that ${origin.keySetting} may use this model.`);
  if (NO_MODEL.test(evidence)) return fatal("Check the model's name (COUNTERSIGN_MODEL, or `model` in the config).");
  if (status === 404 || status === 405) {
    return fatal(`Check ${origin.urlSetting}, which usually ends in /v1, and the model's name (COUNTERSIGN_MODEL).`);
  }
  if (status === undefined ? causes.some((cause) => isRecord(cause.error)) : isPassing(status)) {
    return transient(`is unavailable (${detail})`, "Try again later.");
  }
  if (status !== undefined) return fatal("Check the model's settings, such as temperature, maxTokens and extraBody.");
  if (!NETWORK.test(evidence)) return fatal("Check the model's settings.");
  const advice = `Check that its server is running, and check ${origin.urlSetting}.`;
  return transient(`could not be reached (${labels.at(-1) ?? detail})`, advice);
}

function isPassing(status: number): boolean {
  return status === 408 || status === 409 || status >= 500;
}

/** The error, and what clients wrap inside it: its cause, the response and the response's body. */
function causesOf(error: unknown, depth = 4): Record<string, unknown>[] {
  if (!isRecord(error) || depth === 0) return [];
  return [error, ...[error.cause, error.error, error.response].flatMap((inner) => causesOf(inner, depth - 1))];
}

function statusOf({ status, statusCode, status_code, code }: Record<string, unknown>): number | undefined {
  return [status, statusCode, status_code, code].map(Number).find((value) => value >= 400 && value < 600);
}

function retryAfterMs(causes: Record<string, unknown>[]): number | undefined {
  const headers = causes.map((cause) => cause.headers).find((found) => found instanceof Headers);
  const seconds = headers?.get("retry-after") ?? "";
  const waits = [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    seconds ? Number(seconds) * 1000 : Number.NaN,
    Date.parse(seconds) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

/** Placeholders such as the key "x" are no secret, and hiding them would garble the message. */
function redact(text: string, secrets: string[]): string {
  return secrets
    .filter((secret) => secret.length > 3)
    .reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text)
    .replace(/\bsk-[\w*.-]{8,}/g, "[hidden]");
}
