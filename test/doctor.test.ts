import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { project } from "./support/cli.js";
import { freshDatabase, lacks, startRedis } from "./support/services.js";

const KEY = "key-that-must-not-show";
const odd = { command: process.execPath, args: [resolve("test/fixtures/mcp-server.mjs")] };
const configured = (options, files) =>
  project({ "countersign.config.mjs": `export default ${JSON.stringify(options)}`, ...files });

/** Models on loopback, each of which behaves as its name says. */
async function models() {
  const asked = [];
  const server = createServer(async (request, response) => {
    const { model } = JSON.parse((await request.toArray()).join(""));
    asked.push(model);
    const ping = { id: "1", type: "function", function: { name: "ping", arguments: '{"word":"hello"}' } };
    const message = { role: "assistant", content: "Hello.", ...(model === "calls" && { tool_calls: [ping] }) };
    const body =
      model === "locked"
        ? { error: { message: `Bad key ${KEY}` } }
        : { choices: [{ index: 0, message, finish_reason: "stop" }] };
    response
      .writeHead(model === "locked" ? 401 : 200, { "content-type": "application/json" })
      .end(JSON.stringify(body));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { asked, named: (name) => ({ name, baseUrl: `http://127.0.0.1:${server.address().port}/v1`, apiKey: KEY }) };
}

test("a sound setup passes, and a model shared by the tiers is asked once", { timeout: 60_000 }, async () => {
  const { named, asked } = await models();
  const { status, stdout } = await configured({ model: named("calls"), mcpServers: { odd } }).run(["doctor"]);
  expect(stdout).toMatch(/ok +model calls.*\nwarning +MCP server odd: 10 tools.\n +Skipped.*\nok +tools: .*odd__bare/);
  expect([status, asked]).toEqual([0, ["calls"]]);
});

test("every fault is reported with its remedy, and no key", { timeout: 60_000 }, async () => {
  const { named } = await models();
  const options = {
    workspce: ".",
    storage: "taken",
    models: { fast: named("talks"), standard: named("locked"), strong: named("calls") },
    mcpServers: { gone: { command: "no-such-program-here" } },
  };
  const { status, value, stdout, stderr } = await configured(options, { taken: "A file." }).json(["doctor"]);
  const failed = (text) => ({ status: "failed", message: expect.stringContaining(text) });
  expect(value.checks).toMatchObject([
    failed('Did you mean "workspace"'),
    failed("taken"),
    failed('toolCalling: "text"'),
    failed("apiKey"),
    { status: "ok" },
    failed("mcpServers.gone"),
  ]);
  expect([status, value.ok]).toEqual([1, false]);
  expect(stdout + stderr).not.toContain(KEY);
});

describe.skipIf(lacks("postgres", "services"))("with COUNTERSIGN_REDIS_URL", () => {
  test("Redis passes only while it is up and the storage is Postgres", { timeout: 120_000 }, async () => {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    const folder = project({}, { COUNTERSIGN_REDIS_URL: redis.url });
    const shared = { COUNTERSIGN_STORAGE: await freshDatabase() };
    const finding = async (env) =>
      (await folder.json(["doctor"], env)).value.checks.find(({ name }) => name === "Redis");
    expect(await finding(shared)).toMatchObject({ status: "ok" });
    expect(await finding({})).toMatchObject({ status: "failed", message: expect.stringContaining("needs a Postgres") });
    await redis.down();
    expect(await finding(shared)).toMatchObject({ status: "failed", message: expect.stringContaining("Start it") });
  });
});
