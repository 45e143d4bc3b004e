import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { type CallToolResult, CallToolResultSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { CountersignError, messageOf } from "../../errors.js";
import { type Json, toJson } from "../../json.js";
import { manifest } from "../../manifest.js";
import { gotNoAnswer, isTransient, NoAnswer } from "../failures.js";
import { ChildTransport } from "./child-transport.js";
import type { ServerSettings, UrlSettings } from "./settings.js";

/** Long enough for `npx` to install a server. */
const START_MS = 60_000;
const GOODBYE_MS = 1000;
const MAX_PAGES = 100;
/** The pipeline times each call, and ends it through its signal. */
const UNTIMED = 2 ** 31 - 1;

/** The SDK's own schema would refuse the whole list for one bad tool. */
const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

interface Link {
  client: Client;
  transport: ChildTransport | StreamableHTTPClientTransport;
  ready: Promise<void>;
  calls: number;
}

/** One server. It is started, or reached, when it is first needed, and again whenever it has gone. */
export class Connection {
  private readonly name: string;
  private readonly settings: ServerSettings;
  private readonly links = new Set<Link>();
  private current?: Link;
  private closed = false;

  constructor(name: string, settings: ServerSettings) {
    this.name = name;
    this.settings = settings;
  }

  /** Throws `invalid_config`. */
  async list(): Promise<Json[]> {
    const link = this.link();
    try {
      await link.ready;
      const tools: Json[] = [];
      if (!link.client.getServerCapabilities()?.tools) return tools;
      let cursor: string | undefined;
      for (let pages = 0; pages < MAX_PAGES; pages++) {
        const request = { method: "tools/list", params: { cursor } };
        const page = await link.client.request(request, pageSchema, { timeout: START_MS });
        tools.push(...page.tools.map((tool) => toJson(tool)));
        if (!page.nextCursor) return tools;
        cursor = page.nextCursor;
      }
      throw new Error(`its list of tools has over ${MAX_PAGES} pages`);
    } catch (error) {
      throw new CountersignError("invalid_config", this.cannotStart(link, error));
    }
  }

  async call(tool: string, args: Record<string, unknown>, signal: AbortSignal, first = true): Promise<unknown> {
    const link = this.link();
    await link.ready.catch((error: unknown) => {
      // Nothing was sent, so the cause is left off: it could pass for a call that got no answer.
      throw Object.assign(new Error(this.cannotStart(link, error)), { transient: isTransient(error) });
    });
    let result: CallToolResult;
    link.calls++;
    try {
      const request = { method: "tools/call", params: { name: tool, arguments: args } };
      result = await link.client.request(request, CallToolResultSchema, { signal, timeout: UNTIMED });
    } catch (error) {
      const status = error instanceof StreamableHTTPError ? error.code : undefined;
      const answered = error instanceof McpError && !signal.aborted && link.client.transport !== undefined;
      // The request of an abandoned call would stay open for as long as its session does.
      if (!answered && "url" in this.settings) this.retire(link);
      // A server that has forgotten the session refuses the call unread.
      if (first && (status === 404 || status === 400)) return this.call(tool, args, signal, false);
      const message = `The MCP server "${this.name}" ${answered ? "refused the call" : "failed"} (${this.detail(link, error)}).`;
      if (answered) throw new Error(message);
      const unread = status ? status >= 400 && status < 500 : isTransient(error) && !gotNoAnswer(error);
      const transient = status ? isTransient({ status }) : !signal.aborted && !(error instanceof z.core.$ZodError);
      throw Object.assign(unread ? new Error(message) : new NoAnswer(message), { transient });
    } finally {
      if (--link.calls === 0 && link !== this.current) void this.end(link);
    }
    const text = result.content.map(textOf).join("\n");
    if (result.isError) throw new Error(text);
    return result.structuredContent ?? text;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.links].map((link) => this.end(link)));
  }

  private link(): Link {
    if (this.closed) throw new Error(`The MCP server "${this.name}" has been closed.`);
    const known = this.current;
    if (known && !(known.transport instanceof ChildTransport && known.transport.isClosing)) return known;
    const { version } = manifest;
    const client = new Client({ name: "countersign", version });
    const transport = "url" in this.settings ? httpTransport(this.settings) : new ChildTransport(this.settings);
    const link: Link = { client, transport, ready: client.connect(transport, { timeout: START_MS }), calls: 0 };
    link.ready.catch(() => this.retire(link));
    client.onclose = () => {
      this.retire(link);
      this.links.delete(link);
    };
    this.links.add(link);
    this.current = link;
    return link;
  }

  private retire(link: Link): void {
    if (this.current === link) this.current = undefined;
  }

  private async end({ transport }: Link): Promise<void> {
    if (!(transport instanceof ChildTransport)) await transport.terminateSession().catch(() => undefined);
    await transport.close();
  }

  private cannotStart(link: Link, error: unknown): string {
    const [fault, advice] =
      "url" in this.settings
        ? ["be reached", "Check that it is running and speaks streamable HTTP, and check the url and headers"]
        : ["start", "Check the command (the program alone), args, cwd and env"];
    return `The MCP server "${this.name}" could not ${fault} (${this.detail(link, error)}). ${advice} in mcpServers.${this.name}.`;
  }

  /** A server may repeat a key that it was given, so whatever could be one is hidden. */
  private detail({ transport }: Link, error: unknown): string {
    const { settings } = this;
    const given =
      "url" in settings
        ? [...Object.values(settings.headers ?? {}), ...new URL(settings.url).searchParams.values()]
        : Object.values(settings.env ?? {});
    const secrets = given.flatMap((value) => value.split(/\s+/)).filter((word) => word.length > 6);
    const hide = (text: string): string =>
      secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text).replace(/\s+/g, " ");
    const said = transport instanceof ChildTransport && transport.isClosing ? hide(transport.lastWords).trim() : "";
    const status = error instanceof StreamableHTTPError ? `HTTP ${error.code}: ` : "";
    const cause = hide(messageOf((error instanceof Error && error.cause) || error) || messageOf(error));
    return `${status}${cause.slice(0, 400)}${said && `; it said: ${said.slice(-600)}`}`;
  }
}

function httpTransport({ url, headers }: UrlSettings): StreamableHTTPClientTransport {
  return new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: async (address, init) => {
      // The standing stream of notifications is declined: nothing here reads it, and it would keep Node alive.
      if (init?.method === "GET" && !new Headers(init.headers).has("last-event-id"))
        return new Response(null, { status: 405 });
      return fetch(address, init?.method === "DELETE" ? { ...init, signal: AbortSignal.timeout(GOODBYE_MS) } : init);
    },
  });
}

function textOf(part: CallToolResult["content"][number]): string {
  if (part.type === "text") return part.text;
  if (part.type === "resource_link") return `[resource ${part.uri}]`;
  if (part.type === "resource") return "text" in part.resource ? part.resource.text : `[resource ${part.resource.uri}]`;
  return `[${part.mimeType}, not shown]`;
}
