import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";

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

const scratch = mkdtempSync(join(tmpdir(), "countersign-package-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

// Offers this checkout's SQLite binding to the installs as a prebuilt binary, in the form that prebuild-install looks
// for. Where none can be downloaded, they would otherwise compile it three times, for minutes each.
beforeAll(async () => {
  const sqlite = join(ROOT, "node_modules/better-sqlite3");
  const { version } = JSON.parse(readFileSync(join(sqlite, "package.json"), "utf8"));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  await execa({ cwd: sqlite })`tar -czf ${join(scratch, name)} build/Release/better_sqlite3.node`;
});

async function installAndRun(source) {
  const cwd = mkdtempSync(join(scratch, "user-"));
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module", allowScripts }));
  writeFileSync(join(cwd, "use.ts"), TYPED_USE);
  const npm = { npm_config_better_sqlite3_local_prebuilds: scratch, npm_config_prefer_offline: "true" };
  const sh = execa({ cwd, env: { COUNTERSIGN_MODEL: undefined, ...npm } });
  await sh`npm install --no-audit ${source} typescript@${devDependencies.typescript} @types/node@${devDependencies["@types/node"]}`;
  cpSync(join(cwd, "node_modules/countersign/examples/weather"), join(cwd, "weather"), { recursive: true });

  const command = await sh`npx --no countersign run --plan weather/plan.yaml --workspace weather --yes`;
  expect(command.stdout).toMatch(/November.*642\.5 mm/);
  expect(readFileSync(join(cwd, "weather/out/rain.svg"), "utf8")).toContain("642.5");

  // The address cannot be parsed, so nothing is contacted whatever happens.
  const unequipped = await sh({ reject: false })`npx --no countersign threads --storage ${"postgres://["}`;
  expect(unequipped.stderr).toContain("npm install pg@8 @langchain/langgraph-checkpoint-postgres@1");

  await sh`npx --no -- tsc use.ts --strict --skipLibCheck --module nodenext --target es2023`;
  expect((await sh`node use.js`).stdout).toMatch(/^waiting done November.*642\.5 mm.* function function$/);
  return cwd;
}

/** Runs `init` in an empty folder inside an install, and then the commands that it prints for a terminal and a script. */
async function initAndRun(install) {
  const cwd = join(install, "project");
  mkdirSync(cwd);
  const sh = execa({ cwd, env: { COUNTERSIGN_MODEL: undefined } });
  const { commands } = JSON.parse((await sh`npx --no countersign init --json`).stdout);
  // With --no, npx runs only what is installed. The last command, Studio's, is a download of its own.
  const [terminal, script] = commands.map((command) => command.replace(/^npx /, "npx --no "));

  const waiting = await sh({ shell: true, stdin: "ignore", reject: false })(terminal);
  expect(waiting).toMatchObject({ exitCode: 3, stderr: expect.stringContaining("Cannot be undone: 2 × send_email") });
  expect((await sh({ shell: true })(script)).stdout).toContain("Sent the reminders for 2 unpaid invoices.");
  expect(
    readFileSync(join(cwd, "outbox.txt"), "utf8")
      .match(/Invoice \d+/g)
      .sort(),
  ).toEqual(["Invoice 1002", "Invoice 1003"]);
}

test.concurrent("the packed tarball passes publint, runs the main job as a command and as a typed import, and starts a project", async () => {
  // This packs dist as it is. The install from git is the one that tests the `prepare` script.
  const { stdout } = await execa({ cwd: ROOT })`npm pack --silent --ignore-scripts --pack-destination ${scratch}`;
  const tarball = join(scratch, stdout.trim().split("\n").at(-1));
  await execa({ cwd: ROOT })`npx --no -- publint run ${tarball} --strict`;
  await initAndRun(await installAndRun(tarball));
});

test.concurrent("a git URL installs, and runs the main job as a command and as a typed import", async () => {
  await installAndRun(`git+${pathToFileURL(ROOT).href.replace(/\/$/, "")}`);
});
