import { expect, test } from "vitest";
import { project } from "../support/cli.js";

/** A config that prints which of the package's entry files `require` had loaded before it. */
const REPORTING_CONFIG = `
import { createRequire } from "node:module";
const files = Object.keys(createRequire(import.meta.url).cache).map((path) => path.replaceAll("\\\\", "/"));
console.error("preloaded:", files.flatMap((path) => path.match(/(?<!node_modules.*)(?<=dist\\/)(index|graph\\/graph)\\.js$/)?.[0] ?? []).join());
export default {};`;

const PLAN = "steps: [{ id: note, tool: write_file, args: { path: note.txt, content: Hello } }]";
const RUN = ["run", "--plan", "plan.yaml", "--yes"];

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

test.runIf(process.features.require_module)("only a command that runs a thread preloads the graph", async () => {
  const { run, read } = project(
    { "countersign.config.mjs": REPORTING_CONFIG, "plan.yaml": PLAN },
    { NODE_OPTIONS: "" },
  );
  expect((await run(RUN)).stderr).toContain("preloaded: index.js,graph/graph.js\n");
  expect(read("note.txt")).toBe("Hello");
  expect((await run(["threads"])).stderr).toContain("preloaded: index.js\n");
});
