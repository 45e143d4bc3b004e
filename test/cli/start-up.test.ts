import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { MAIN, project } from "../support/cli.js";

/** A config that prints which of the package's entry files `require` had loaded before it. */
const REPORTING_CONFIG = `
import { createRequire } from "node:module";
const files = Object.keys(createRequire(import.meta.url).cache).map((path) => path.replaceAll("\\\\", "/"));
console.error("preloaded:", files.flatMap((path) => path.match(/(?<!node_modules.*)(?<=dist\\/)(index|graph\\/graph)\\.js$/)?.[0] ?? []).join());
export default {};`;

const PLAN = "steps: [{ id: note, tool: write_file, args: { path: note.txt, content: Hello } }]";

test("--help loads neither LangGraph nor zod", async () => {
  const hooks = `export function resolve(name, context, next) {
    if (/^(zod|@langchain)/.test(name)) throw new Error("loaded " + name);
    return next(name, context);
  }`;
  const register = `import { register } from "node:module"; register("./hooks.mjs", import.meta.url);`;
  const here = project({ "hooks.mjs": hooks, "register.mjs": register }, { NODE_OPTIONS: "--import ./register.mjs" });
  expect(await here.run(["--help"])).toMatchObject({ status: 0, stdout: expect.stringContaining("resume") });
  // This also shows that a preload does not get round an import hook.
  expect((await here.run(["threads"])).stderr).toContain("loaded ");
});

/** Runs the command under another version number of Node. */
const asNode = (version) => `
Object.defineProperty(process.versions, "node", { value: "${version}" });
await import(${JSON.stringify(pathToFileURL(MAIN))});`;

test.runIf(process.features.require_module).each([
  ["22.12.0", ""],
  ["22.13.0", "index.js"],
  ["23.4.0", ""],
  ["23.11.0", "index.js"],
])("Node %s preloads only if that prints no warning", async (version, preloaded) => {
  const { shell } = project(
    { "countersign.config.mjs": REPORTING_CONFIG, "main.mjs": asNode(version) },
    { NODE_OPTIONS: "" },
  );
  expect(/^preloaded: ?(.*)/.exec((await shell("node main.mjs threads")).stderr)?.[1]).toBe(preloaded);
});

test("an option of Node's, which may register an import hook, turns the preload off", async () => {
  const { shell } = project({ "countersign.config.mjs": REPORTING_CONFIG, "hook.mjs": "" }, { NODE_OPTIONS: "" });
  expect((await shell(`node --import ./hook.mjs "$MAIN" threads`, { MAIN })).stderr).toMatch(/^preloaded: ?\n/);
});

test.runIf(process.features.require_module)("only a command that runs a thread preloads the graph", async () => {
  const { shell, read } = project(
    { "countersign.config.mjs": REPORTING_CONFIG, "plan.yaml": PLAN, "main.mjs": asNode("24.0.0") },
    { NODE_OPTIONS: "" },
  );
  expect((await shell("node main.mjs run --plan plan.yaml --yes")).stderr).toContain(
    "preloaded: index.js,graph/graph.js\n",
  );
  expect(read("note.txt")).toBe("Hello");
  expect((await shell("node main.mjs threads")).stderr).toContain("preloaded: index.js\n");
});
