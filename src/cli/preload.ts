import { createRequire } from "node:module";

/** The commands that run threads, and so need LangGraph. */
const RUN_THREADS = new Set(["run", "resume", "fork", "replay", "eval", "serve", "worker", "mcp"]);

/** The versions of Node in which `require` loads an ES module, but prints a warning. */
const WARNS = /^(22\.12|23\.[0-4])\./;

/**
 * Loads the modules that a command is about to import. `require` reads their hundreds of files faster than `import()`,
 * which then finds them loaded. Call it before any `import()` has begun: `require` throws on a module that is halfway
 * through one. That is why the library, which shares its process, does not do this.
 */
export function preload(command: string): void {
  // Node's options may register an import hook, such as a tracer's, which `require` would bypass.
  const mayHaveHooks = process.execArgv.length > 0 || Boolean(process.env.NODE_OPTIONS);
  const canRequire = process.features.require_module && !WARNS.test(process.versions.node);
  if (command === "init" || mayHaveHooks || !canRequire) return;
  const load = createRequire(import.meta.url);
  load(command === "validate" ? "../cli/validate-with-config.js" : "../index.js");
  if (RUN_THREADS.has(command)) load("../graph/graph.js");
}
