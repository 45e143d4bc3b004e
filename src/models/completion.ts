import { z } from "zod";
import { isRecord, parseJson } from "../json.js";
import type { Received } from "./assemble.js";
import { ServerFault } from "./failures.js";
import { type ModelCall, ModelError } from "./model.js";
import type { Usage } from "./prices.js";

const text = z.string().nullish();
const tokens = z.number().nonnegative().nullish().catch(undefined);

/** Mistral sends a list of parts where others send a string. */
const contentSchema = z.union([
  text,
  z.array(z.object({ text })).transform((parts) => parts.map((part) => part.text ?? "").join("")),
]);

const callSchema = z.object({
  index: z.number().nullish(),
  id: z.coerce.string().nullish(),
  function: z.object({ name: text, arguments: z.unknown().optional() }).nullish(),
});

const messageSchema = z.object({
  content: contentSchema,
  refusal: text,
  reasoning_content: text,
  tool_calls: z.array(callSchema).nullish(),
});

/** A whole reply, or one chunk of a streamed reply. */
const partSchema = z.object({
  choices: z
    .array(z.object({ message: messageSchema.nullish(), delta: messageSchema.nullish(), finish_reason: text }))
    .nullish(),
  usage: z
    .object({
      prompt_tokens: tokens,
      completion_tokens: tokens,
      prompt_cache_hit_tokens: tokens,
      prompt_tokens_details: z.object({ cached_tokens: tokens }).nullish(),
    })
    .nullish(),
});

/**
 * Gathers one reply exactly as the server wrote it. LangChain's own reading completes cut-off arguments, merges
 * calls that share an id, and parses the arguments again for every chunk.
 */
export class Completion {
  content = "";
  readonly calls: ModelCall[] = [];
  finishReason: string | undefined;
  usage: Usage | undefined;
  #reasoning: string | undefined;
  #answered = false;
  readonly #byIndex = new Map<number, ModelCall>();
  readonly #urlSetting: string;

  constructor(urlSetting: string) {
    this.#urlSetting = urlSetting;
  }

  /** Takes in a body or a chunk, and returns the text that it adds. */
  add(value: unknown): string {
    if (isRecord(value) && value.error) throw new ServerFault(value.error);
    const part = partSchema.safeParse(value).data;
    if (!part) throw this.#notACompletion();
    const { usage } = part;
    if (usage) {
      const input = usage.prompt_tokens ?? 0;
      const cached = usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0;
      this.usage = { input, output: usage.completion_tokens ?? 0, cached: Math.min(cached, input) };
    }
    const choice = part.choices?.[0];
    const message = choice?.delta ?? choice?.message;
    const whole = !choice?.delta && !!choice?.message;
    this.finishReason = choice?.finish_reason || this.finishReason || (whole ? "stop" : undefined);
    if (!message) return "";
    this.#answered = true;
    if (typeof message.reasoning_content === "string") {
      this.#reasoning = (this.#reasoning ?? "") + message.reasoning_content;
    }
    for (const piece of message.tool_calls ?? []) this.#addCall(piece, whole);
    const added = message.content || message.refusal || "";
    this.content += added;
    return added;
  }

  #addCall(piece: z.infer<typeof callSchema>, whole: boolean): void {
    const index = piece.index ?? -1;
    const id = piece.id ?? "";
    const name = piece.function?.name ?? "";
    const given = piece.function?.arguments ?? "";
    const args = typeof given === "string" ? given : JSON.stringify(given);
    let call = whole ? undefined : this.#byIndex.get(index);
    if (!call || startsAnother({ id, name, args }, call)) {
      call = { id: "", name: "", args: "" };
      this.calls.push(call);
      this.#byIndex.set(index, call);
    }
    call.id ||= id;
    call.name ||= name;
    call.args += args;
  }

  /** Throws unless a whole reply came. `source` identifies the server. */
  received(source: string): Received {
    const { content, calls, finishReason, usage } = this;
    if (!this.#answered) throw this.#notACompletion();
    if ((!finishReason && !usage) || finishReason === "error" || finishReason === "insufficient_system_resource") {
      throw new ServerFault({ message: "the reply broke off before its end" });
    }
    const reasoning = this.#reasoning === undefined ? {} : { reasoning: { text: this.#reasoning, source } };
    const truncated = finishReason === "length" || finishReason === "model_length" || finishReason === "max_tokens";
    return { message: { role: "assistant", content, calls, ...reasoning }, truncated, usage };
  }

  #notACompletion(): ModelError {
    const advice = `Check ${this.#urlSetting}, which usually ends in /v1.`;
    return new ModelError("fatal", `The model's server answered, but not with a chat completion. ${advice}`);
  }
}

/** Some servers number every call 0, or none at all. Others repeat the name in every piece of one call. */
function startsAnother(piece: ModelCall, open: ModelCall): boolean {
  if (!piece.name || !open.name) return false;
  if (piece.name !== open.name || (piece.id && piece.id !== open.id)) return true;
  return piece.args.startsWith("{") && open.args.endsWith("}") && parseJson(open.args) !== undefined;
}
