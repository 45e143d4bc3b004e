import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Call } from "../job.js";
import { CONTENDERS, launch, newFolder } from "../process.js";
import { figure, median, printTable } from "../report.js";
import type { Bench } from "./measure.js";

const [SHORTEST, LONGEST] = [100, 700];
const SAMPLE_EVERY = 20;
const WARM_UP_ROUNDS = 5;

/** Chains that run side by side. In each wave, one of them has a slow call. */
const SKEWED = [
  [
    [700, 100, 100],
    [100, 100, 700],
  ],
  [[700], [100, 100, 100, 100, 100, 100, 100], [300, 400]],
  [
    [600, 100, 200, 100],
    [100, 700, 100, 100],
    [200, 100, 100, 600],
  ],
].map((chains) =>
  chains.flatMap((times, chain) =>
    times.map((ms, at): Call => ({ id: `c${chain}s${at}`, needs: at === 0 ? [] : [`c${chain}s${at - 1}`], ms })),
  ),
);

/** AsyncHow's steps take from seconds to months. Each graph's are mapped, in proportion, onto the range here. */
function readAsyncHow(folder: string): Call[][] {
  const lines = readFileSync(join(folder, "asynchow-graphs.jsonl"), "utf8").trim().split("\n");
  return lines
    .filter((_, at) => at % SAMPLE_EVERY === 0)
    .map((line) => {
      const steps: { id: string; needs: string[]; seconds: number }[] = JSON.parse(line);
      const most = Math.max(...steps.map(({ seconds }) => seconds));
      const scaled = (seconds: number): number => Math.round(SHORTEST + ((LONGEST - SHORTEST) * seconds) / most);
      return steps.map(({ id, needs, seconds }) => ({ id, needs, ms: scaled(seconds) }));
    });
}

function criticalPath(calls: Call[]): number {
  const end = ({ needs, ms }: Call): number =>
    ms + Math.max(0, ...calls.filter(({ id }) => needs.includes(id)).map(end));
  return Math.max(...calls.map(end));
}

/** From the goal to the answer, over the time that the longest chain of calls takes. */
export async function scheduling({ model, names, rounds, data }: Bench): Promise<void> {
  const sets = [
    { title: "Skewed graphs", graphs: Array.from({ length: rounds }, () => SKEWED).flat() },
    ...(data ? [{ title: "AsyncHow sample", graphs: readAsyncHow(data) }] : []),
  ];
  const runners = [];
  for (const name of names) {
    const process = await launch(name, { url: model.url, folder: newFolder() });
    for (const calls of Array.from({ length: WARM_UP_ROUNDS }, () => SKEWED).flat()) {
      model.play({ kind: "graph", calls: calls.map((call) => ({ ...call, ms: 0 })) });
      await process.run(calls.length);
    }
    runners.push({ name, process, ratios: sets.map((): number[] => []) });
  }
  for (const [at, { graphs }] of sets.entries()) {
    for (const calls of graphs) {
      for (const { process, ratios } of runners) {
        model.play({ kind: "graph", calls });
        ratios[at]?.push((await process.run(calls.length)) / criticalPath(calls));
      }
    }
  }
  for (const { process } of runners) await process.kill();
  printTable(
    ["Over the critical path", ...sets.map(({ title }) => `${title}: median, worst`)],
    runners.map(({ name, ratios }) => [
      CONTENDERS[name],
      ...ratios.map((all) => `${figure(median(all))}×, ${figure(Math.max(...all))}×`),
    ]),
  );
}
