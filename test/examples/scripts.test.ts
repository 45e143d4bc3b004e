import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { transformSync } from "esbuild";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/harness.js";
import { pass, plan, startModelServer } from "../support/model-server.js";

/** A user's project that holds this script, and a way to run it there. */
function project(source, env = {}) {
  const cwd = tempFolder({ "script.mjs": transformSync(source, { loader: "ts" }).code });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/countersign"));
  for (const name of ["@langchain", "zod"]) symlinkSync(resolve("node_modules", name), join(cwd, "node_modules", name));
  const run = async (...args) => (await execa(process.execPath, ["script.mjs", ...args], { cwd, env })).stdout;
  return { cwd, run };
}

test.each(["orchestrator", "graph"])("the %s script pauses in one process and resumes in another", async (name) => {
  const { cwd, run } = project(readFileSync(`examples/scripts/${name}.ts`, "utf8"));
  const total = join(cwd, "out/total.txt");
  const [, threadId] = (await run()).match(/^waiting: .* (\S+)$/m);
  expect(existsSync(total)).toBe(false);
  expect(await run(threadId)).toBe("done: The total is 1428.");
  expect(readFileSync(total, "utf8")).toBe("Total: 1428\n");
});

test.each(["docs/library.md", "docs/studio.md"])(
  "the first snippet of %s prints what its comments say",
  async (page) => {
    const [, snippet] = readFileSync(page, "utf8").match(/```ts\n(.*?)```/s);
    const promised = [...snippet.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, line]) => line);
    expect((await project(snippet).run()).split("\n")).toEqual(promised);
  },
);

test("the README's example sends nothing before approval, and then one email", async () => {
  const steps = [{ id: "mail", tool: "send_email", args: { to: "ana@example.test", body: "It is 45." } }];
  const server = await startModelServer({ planner: plan(steps), reviewer: pass("Sent.") });
  onTestFinished(() => server.close());
  const [, snippet] = readFileSync("README.md", "utf8").match(/```ts\n(.*?)```/s);
  const printed = await project(snippet, server.env).run();
  expect(printed).toMatch(/^\[\n.*body: 'It is 45\.'.*\]\nTo ana@example\.test: It is 45\.\nSent\.$/s);
});
