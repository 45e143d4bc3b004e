import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { createGraph, createOrchestrator, defineTool } from "../../src/index.js";
import { startModelServer } from "./model-server.js";

/** A folder with these files in it, removed when the test ends. */
export function tempFolder(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "countersign-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/**
 * An orchestrator in a fresh workspace. With a `script`, its model is a server on loopback that follows it.
 * `open` and `graph` give further orchestrators and bare graphs on the same storage.
 */
export async function setup({ script, files, ...given } = {}) {
  const workspace = tempFolder(files);
  const server = script && (await startModelServer(script));
  if (server) onTestFinished(() => server.close());
  const options = { workspace, storage: join(workspace, ".countersign"), model: server?.model, ...given };
  const open = async (changes = {}) => {
    const orchestrator = await createOrchestrator({ ...options, ...changes });
    onTestFinished(() => orchestrator.close());
    return orchestrator;
  };
  const graph = (changes = {}) => createGraph({ ...options, ...changes });
  return { orchestrator: await open(), server, workspace, options, open, graph };
}

/** A `once` tool, and the messages that it has really sent. */
export function mailer(policy = {}) {
  const sent = [];
  const tool = defineTool({
    name: "send_email",
    description: "Send one email.",
    schema: z.object({ to: z.string(), body: z.string(), bcc: z.string().optional() }),
    run: (args) => ({ id: sent.push(args) }),
    ...policy,
  });
  return { tool, sent };
}

/** A read that returns its `value`. */
export const echo = defineTool({
  name: "echo",
  description: "Return the value.",
  schema: z.object({ value: z.unknown() }),
  effect: "none",
  run: ({ value }) => value,
});
