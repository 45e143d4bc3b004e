import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

const TESTS = fileURLToPath(new URL("..", import.meta.url));

/** Code that replaces a module, which would stay replaced for the next file, or counts its process's children. */
const NEEDS_OWN_PROCESS = /\bvi\.(mock|doMock)\(|\(process\.pid\)/;

const STARTS_PROGRAM = /from "(node:child_process|execa|playwright-core)"/;

/** A script step, a built-in tool that works in a child process, or a property test. */
const IS_SLOW =
  /\bscript: ["`]|"(query_table|calculate|write_chart|write_table|list_files|search_files|search_docs|run_command)"|builtin-context\.js|fast-check/;

/** The text of a test file and of every helper in test/ that it imports, however indirectly. */
function sourcesOf(testFile: string): string[] {
  const files = new Set([testFile]);
  const sources: string[] = [];
  for (const file of files) {
    const source = readFileSync(file, "utf8");
    sources.push(source);
    for (const [, name] of source.matchAll(/^(?:import|export|\}) (?:.* )?"(\..*)\.js";$/gm)) {
      const helper = join(dirname(file), `${name}.ts`);
      if (!relative(TESTS, helper).startsWith("..")) files.add(helper);
    }
  }
  return sources;
}

type Kind = "fast" | "slow" | "isolated";

export function kindOf(testFile: string): Kind {
  const sources = sourcesOf(testFile);
  if (sources.some((source) => NEEDS_OWN_PROCESS.test(source))) return "isolated";
  return sources.some((source) => STARTS_PROGRAM.test(source)) || IS_SLOW.test(sources[0] ?? "") ? "slow" : "fast";
}

/**
 * Sorts the test files by what they import and use, so that nobody keeps a list.
 * The helpers for the built command, Postgres and Redis all start programs, so a `fast` file needs none of those.
 */
export function testFilesByKind(): Record<Kind, string[]> {
  const kinds: ReturnType<typeof testFilesByKind> = { fast: [], slow: [], isolated: [] };
  for (const path of readdirSync(TESTS, { recursive: true, encoding: "utf8" })) {
    const name = path.replaceAll(sep, "/");
    if (!name.endsWith(".test.ts") || /^(live|package)\//.test(name)) continue;
    kinds[kindOf(join(TESTS, name))].push(`test/${name}`);
  }
  return kinds;
}
