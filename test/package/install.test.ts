import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { tempFolder } from "../support/harness.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const { devDependencies, allowScripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const TYPED_USE = `
import { readFileSync } from "node:fs";
import { createGraph, createOrchestrator, defineTool, type Run } from "countersign";
import { scriptedModel } from "countersign/testing";
import { z } from "zod";

const shout = defineTool({
  name: "shout",
  description: "Shout.",
  schema: z.object({ text: z.string() }),
  confirm: ({ text }) => text.length > 10,
  run: ({ text }) => text.toUpperCase(),
});
// @ts-expect-error A misspelt option is a type error.
void (() => createOrchestrator({ workspce: "." }));

const orchestrator = await createOrchestrator({ workspace: "weather", tools: [shout] });
const waiting: Run = await orchestrator.start({ plan: readFileSync("weather/plan.yaml", "utf8") });
const done: Run = await orchestrator.resume(waiting.threadId, { type: "approve" });
await orchestrator.close();
console.log(waiting.status, done.status, done.answer, typeof createGraph, typeof scriptedModel);
`;

async function installAndRun(source) {
  const cwd = tempFolder({ "package.json": JSON.stringify({ type: "module", allowScripts }), "use.ts": TYPED_USE });
  const sh = execa({ cwd, env: { COUNTERSIGN_MODEL: undefined } });
  await sh`npm install ${source} typescript@${devDependencies.typescript} @types/node@${devDependencies["@types/node"]}`;
  cpSync(join(cwd, "node_modules/countersign/examples/weather"), join(cwd, "weather"), { recursive: true });

  const command = await sh`npx --no countersign run --plan weather/plan.yaml --workspace weather --yes`;
  expect(command.stdout).toMatch(/November.*642\.5 mm/);
  expect(readFileSync(join(cwd, "weather/out/rain.svg"), "utf8")).toContain("642.5");

  // The address cannot be parsed, so nothing is contacted whatever happens.
  const unequipped = await sh({ reject: false })`npx --no countersign threads --storage ${"postgres://["}`;
  expect(unequipped.stderr).toContain("npm install pg@8 @langchain/langgraph-checkpoint-postgres@1");

  await sh`npx --no -- tsc use.ts --strict --skipLibCheck --module nodenext --target es2023`;
  expect((await sh`node use.js`).stdout).toMatch(/^waiting done November.*642\.5 mm.* function function$/);
}

test("the packed tarball passes publint, and runs the main job as a command and as a typed import", async () => {
  const folder = tempFolder();
  const { stdout } = await execa({ cwd: ROOT })`npm pack --silent --pack-destination ${folder}`;
  const tarball = join(folder, stdout.trim().split("\n").at(-1));
  await execa({ cwd: ROOT })`npx --no -- publint run ${tarball} --strict`;
  await installAndRun(tarball);
});

test("a git URL installs, and runs the main job as a command and as a typed import", async () => {
  await installAndRun(`git+${pathToFileURL(ROOT).href.replace(/\/$/, "")}`);
});
