import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import {
  pass,
  replyTo,
  type Script,
  type ScriptedMessage,
  type Turn,
  turnReader,
  writtenCalls,
} from "../../src/testing/script.js";

export { call, calls, pass, plan, revise } from "../../src/testing/script.js";

/** Add fields to a helper's reply by spreading it: `{ ...call("x", {}), delayMs: 50 }`. */
export interface ServerReply extends ScriptedMessage {
  delayMs?: number;
  /** With `status` or `body`, the response is these and `headers` alone. A body that is not a string goes as JSON. */
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
  /** `true` never answers. "body" starts the answer and never ends it. */
  stall?: boolean | "body";
  /** Starts the answer, then drops the connection. */
  drop?: boolean;
  /** Answers with plain JSON even when asked to stream. */
  plain?: boolean;
  finishReason?: string;
  /** `null` or `false` reports none. The default is a token for every four characters. */
  usage?: { prompt_tokens: number; completion_tokens: number; [detail: string]: unknown } | null | false;
  reasoning_content?: string;
}

interface WireMessage {
  role: string;
  content: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  reasoning_content?: string;
}

interface WireBody {
  model: string;
  messages: WireMessage[];
  tools?: { function: { name: string; description: string; parameters: unknown } }[];
  [field: string]: unknown;
}

export interface ServerRequest extends Turn {
  messages: WireMessage[];
  /** The names of the offered functions. `body.tools` has their schemas. */
  tools: string[];
  body: WireBody;
  headers: Record<string, string | string[] | undefined>;
}

export type ServerScript = Script<ServerReply, ServerRequest>;
export type ModelServer = Awaited<ReturnType<typeof startModelServer>>;

/** An OpenAI-compatible server on loopback. What the script does not cover gets a 400 that says so. */
export async function startModelServer(script: ServerScript = {}) {
  const requests: ServerRequest[] = [];
  const readTurn = turnReader();
  const closing = new AbortController();

  const server = createServer(async (incoming, response) => {
    try {
      if (!incoming.url?.startsWith("/v1/chat/completions")) return refuse(response, 404, "No such path.");
      const body: WireBody = JSON.parse(await readText(incoming));
      const messages = body.messages.map((message) => ({ ...message, content: textOf(message.content) }));
      const tools = (body.tools ?? []).map((tool) => tool.function.name);
      const request = { ...readTurn(messages), messages, tools, body, headers: incoming.headers };
      requests.push(request);
      checkPairs(messages);
      const given = await replyTo<ServerReply, ServerRequest>(
        { reviewer: pass("Done."), gate: pass(), ...script },
        request,
      );
      const reply = typeof given === "string" ? { content: given } : given;
      if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: AbortSignal.any([closing.signal]) });
      answer(response, reply, request);
    } catch (error) {
      refuse(response, 400, String(error));
    }
  });
  // An idle connection that the server closes just as a client reuses it would show as a failed request.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const model = { name: "test-model", baseUrl: url, apiKey: "test-key" };
  return {
    url,
    requests,
    model,
    env: { COUNTERSIGN_MODEL: model.name, OPENAI_BASE_URL: url, OPENAI_API_KEY: model.apiKey },
    async close() {
      closing.abort();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

function textOf(content: string | { text?: string }[] | null) {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}

function checkPairs(messages: WireMessage[]) {
  const open = new Set<string | undefined>();
  for (const message of messages) {
    if (message.role === "tool") {
      if (!open.delete(message.tool_call_id)) throw new Error(`Result "${message.tool_call_id}" answers no open call.`);
      continue;
    }
    if (open.size > 0) break;
    for (const { id } of message.tool_calls ?? []) {
      if (!id || open.has(id)) throw new Error(`The tool call id "${id}" is empty or repeated.`);
      open.add(id);
    }
  }
  if (open.size > 0) throw new Error(`These tool calls have no result: ${[...open].join(", ")}.`);
}

function refuse(response: ServerResponse, status: number, message: string) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
}

function answer(response: ServerResponse, reply: ServerReply, request: ServerRequest) {
  if (reply.stall === true) return;
  const raw = reply.status !== undefined || reply.body !== undefined;
  const streams = request.body.stream === true && !raw && !reply.plain;
  const body = raw ? (reply.body ?? { error: { message: "Scripted failure." } }) : completion(reply, request, streams);
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const type = streams ? "text/event-stream" : "application/json";
  response.writeHead(reply.status ?? 200, { "content-type": type, ...reply.headers });
  if (reply.stall || reply.drop) response.write(text.slice(0, text.length / 2), () => reply.drop && response.destroy());
  else response.end(text);
}

function completion(reply: ServerReply, request: ServerRequest, streams: boolean) {
  const { content = "", reasoning_content } = reply;
  const toolCalls = writtenCalls(reply, request).map(({ id, name, args }) => ({
    id,
    type: "function",
    function: { name, arguments: args },
  }));
  const finish_reason = reply.finishReason ?? (toolCalls.length > 0 ? "tool_calls" : "stop");
  const counted = {
    prompt_tokens: Math.ceil(request.text.length / 4),
    completion_tokens: Math.ceil((content + JSON.stringify(toolCalls)).length / 4),
  };
  const given = reply.usage === undefined ? counted : reply.usage;
  const usage = given ? { total_tokens: given.prompt_tokens + given.completion_tokens, ...given } : undefined;
  const head = { id: `chatcmpl-${crypto.randomUUID()}`, created: 0, model: request.body.model };

  if (!streams) {
    const made = toolCalls.length > 0 ? { content: content || null, tool_calls: toolCalls } : { content };
    const message = { role: "assistant", reasoning_content, ...made };
    return { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage };
  }
  const deltas = [
    { role: "assistant", content: "" },
    ...pieces(reasoning_content).map((piece) => ({ reasoning_content: piece })),
    ...pieces(content).map((piece) => ({ content: piece })),
    ...toolCalls.flatMap((made, index) => [
      { tool_calls: [{ ...made, index, function: { name: made.function.name, arguments: "" } }] },
      ...pieces(made.function.arguments).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    ...(usage && request.body.stream_options ? [{ choices: [], usage }] : []),
  ];
  const events = chunks.map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }));
  return [...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join("");
}

function pieces(text = "") {
  return text.match(/.{1,12}/gsu) ?? [];
}
