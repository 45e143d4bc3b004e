import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BARE_ENV, newFolder } from "../process.js";
import { figure, median, printTable } from "../report.js";
import type { Bench } from "./measure.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const COMMAND = join(ROOT, "dist/cli/main.js");
const RUNS_PER_ROUND = 7;
const PLAN = "steps: [{ id: note, tool: write_file, args: { path: note.txt, content: Hello } }]";

function timed(cwd: string, ...args: string[]): number {
  const began = performance.now();
  execFileSync(process.execPath, args, { cwd, env: BARE_ENV, stdio: "pipe" });
  return performance.now() - began;
}

const CASES: Record<string, () => number> = {
  "Importing `@langchain/langgraph`": () => timed(ROOT, "--input-type=module", "-e", 'import "@langchain/langgraph"'),
  "`countersign --help`": () => timed(ROOT, COMMAND, "--help"),
  "A one-step saved plan, with no model set": () => {
    const folder = newFolder();
    writeFileSync(join(folder, "plan.yaml"), PLAN);
    return timed(folder, COMMAND, "run", "--plan", "plan.yaml", "--yes");
  },
};

/** Whole processes, from spawn to exit. */
export async function startup({ rounds }: Bench): Promise<void> {
  const cases = Object.entries(CASES).map(([title, run]) => ({ title, run, times: [] as number[] }));
  for (let round = 0; round < rounds * RUNS_PER_ROUND; round++) for (const { run, times } of cases) times.push(run());
  const base = median(cases[0]?.times ?? []);
  printTable(
    ["Start-up", "ms", "Against the import"],
    cases.map(({ title, times }) => [title, median(times), `${figure(median(times) / base)}×`]),
  );
}
