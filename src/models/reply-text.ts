import { asText, isJsonObject, parseJson } from "../json.js";
import type { AssistantMessage, FunctionSpec, ModelCall } from "./model.js";

/** Drops thinking, and recovers the calls that a server left in the text. */
export function tidy(message: AssistantMessage, functions: FunctionSpec[]): AssistantMessage {
  const content = withoutThinking(message.content);
  if (message.calls.length > 0 || functions.length === 0) return { ...message, content };

  const bare = bareCalls(content, functions);
  if (bare) return { ...message, content: "", calls: bare };
  const calls: ModelCall[] = [];
  const rest = content.replace(/<tool_call>(.*?)(?:<\/tool_call>|$)/gs, (block, inner: string) => {
    const call = taggedCall(inner.trim());
    if (call) calls.push(call);
    return call ? "" : block;
  });
  return { ...message, content: calls.length > 0 ? rest.trim() : content, calls };
}

/** A tag inside a line is left alone: there the model is writing about it. */
function withoutThinking(text: string): string {
  // Some chat templates open the block in the prompt, so that only its end is in the reply.
  const end = /<\/think>[ \t]*(\r?\n\s*|$)/.exec(text);
  const opened = end && !text.slice(0, end.index).includes("<think>") ? text.slice(end.index + end[0].length) : text;
  const rest = opened.replace(/^[ \t]*<think>.*?(?:<\/think>\s*|(?!.))/gms, "");
  return rest === text ? text : rest.trim();
}

/** The text inside a code fence, or the text itself when it is not one. */
export function unfenced(text: string): string {
  const trimmed = text.trim();
  if (!trimmed.endsWith("```")) return trimmed;
  return /^```[a-z]*(.*)```$/is.exec(trimmed)?.[1]?.trim() ?? trimmed;
}

/** Text that is nothing but `{ name, arguments }` for an offered function, or a list of those. */
function bareCalls(text: string, functions: FunctionSpec[]): ModelCall[] | undefined {
  const body = unfenced(text);
  const value = /^[[{]/.test(body) ? parseJson(body) : undefined;
  const calls: ModelCall[] = [];
  for (const member of Array.isArray(value) ? value : [value]) {
    if (!isJsonObject(member)) return undefined;
    const spec = functions.find(({ name }) => name === member.name);
    const args = member.arguments ?? member.parameters;
    const onlyCall = Object.keys(member).every((key) => /^(name|arguments|parameters|type|id)$/.test(key));
    if (!spec || args === undefined || !onlyCall) return undefined;
    calls.push({ id: "", name: spec.name, args: asText(args) });
  }
  return calls.length > 0 ? calls : undefined;
}

/** A broken call is still a call, so that the model hears of its mistake. */
function taggedCall(text: string): ModelCall | undefined {
  const value = parseJson(text);
  if (isJsonObject(value) && typeof value.name === "string") {
    return { id: "", name: value.name, args: asText(value.arguments ?? value.parameters ?? {}) };
  }
  const name = /^\{\s*"name"\s*:\s*"([^"]+)"/.exec(text)?.[1];
  return name ? { id: "", name, args: text } : undefined;
}
