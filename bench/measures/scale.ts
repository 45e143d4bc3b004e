import { fork } from "node:child_process";
import { once } from "node:events";
import { BARE_ENV, newFolder } from "../process.js";
import { figure, median, printTable } from "../report.js";
import type { Bench } from "./measure.js";
import type { Load, Usage } from "./scale-child.js";

const LOADS: [title: string, load: Load, size: number][] = [
  ["Steps", "steps", 20],
  ["Elements, each a read", "reads", 1000],
  ["Elements, each a `once` call", "effects", 1000],
  ["Threads at once", "threads", 20],
  ["Stored threads, under 50 runs and listings", "stored", 1000],
];

async function trial(load: Load, size: number): Promise<Usage> {
  const child = fork(new URL("scale-child.ts", import.meta.url), [load, String(size), newFolder()], { env: BARE_ENV });
  let usage: Usage | undefined;
  child.on("message", (sent: Usage) => {
    usage = sent;
  });
  await once(child, "close");
  if (!usage) throw new Error(`The load "${load}" failed.`);
  return usage;
}

/** Countersign alone, with ten times the load. */
export async function scale({ rounds }: Bench): Promise<void> {
  const rows = [];
  for (const [title, load, size] of LOADS) {
    const [small, large]: [Usage[], Usage[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      small.push(await trial(load, size));
      large.push(await trial(load, size * 10));
    }
    const growth = (key: keyof Usage): string => {
      const [from = 0, to = 0] = [small, large].map((all) => median(all.map((usage) => usage[key])));
      return `${figure(from)} → ${figure(to)} (${figure(to / from)}×)`;
    };
    rows.push([title, `${figure(size)} → ${figure(size * 10)}`, growth("ms"), growth("peakMb")]);
  }
  printTable(["Ten times the load", "Size", "Time, ms", "Peak memory of the process, MB"], rows);
}
