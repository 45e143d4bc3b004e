import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { saveChart } from "../chart.js";
import { CONTENDERS, launch, type Name, newFolder } from "../process.js";
import { median, printTable } from "../report.js";
import type { Bench } from "./measure.js";

const TURNS = 200;
const WARM_UP = 10;

interface Shape {
  title: string;
  steps: number;
  window?: number;
  /** Those that have no way to run it. */
  without?: Name[];
}

const SHAPES: Shape[] = [
  { title: "Whole history", steps: 1 },
  { title: "8K window", steps: 1, window: 8192 },
  { title: "40 steps", steps: 40, without: ["create-agent", "mastra"] },
];

export interface Cost {
  msPerTurn: number;
  diskMb: number;
  sentMb: number;
}

/** The size of the SQLite databases, as it is once their write-ahead logs are folded in. */
function storedBytes(folder: string): number {
  let bytes = 0;
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (!name.endsWith(".db")) continue;
    const db = new Database(join(folder, name), { readonly: true });
    bytes += Number(db.prepare("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").pluck().get());
    db.close();
  }
  return bytes;
}

async function trial({ model }: Bench, name: Name, { steps, window }: Shape): Promise<Cost> {
  const folder = newFolder();
  const process = await launch(name, { url: model.url, folder, window });
  model.play({ kind: "turns", turns: WARM_UP, steps: 1 });
  await process.run(WARM_UP);
  const before = storedBytes(folder);
  const traffic = model.play({ kind: "turns", turns: TURNS, steps });
  const ms = await process.run(TURNS);
  await process.kill();
  const diskMb = (storedBytes(folder) - before) / 1e6;
  rmSync(folder, { recursive: true });
  return { msPerTurn: (ms - traffic.busyMs) / TURNS, diskMb, sentMb: traffic.bytes / 1e6 };
}

/** A long run: 200 turns of a model that calls one tool, whose result is 2 KB. */
export async function turns(bench: Bench): Promise<void> {
  for (const shape of SHAPES) {
    const runners = bench.names
      .filter((name) => !shape.without?.includes(name))
      .map((name) => ({ name, trials: [] as Cost[] }));
    for (let round = 0; round < bench.rounds; round++)
      for (const { name, trials } of runners) trials.push(await trial(bench, name, shape));
    const rows = runners.map(({ name, trials }) => {
      const typical = (key: keyof Cost): number => median(trials.map((cost) => cost[key]));
      const cost = { msPerTurn: typical("msPerTurn"), diskMb: typical("diskMb"), sentMb: typical("sentMb") };
      return { name: CONTENDERS[name], ...cost };
    });
    printTable(
      [shape.title, "Own time per turn, ms", "Disk, MB", "Sent to the model, MB"],
      rows.map(({ name, msPerTurn, diskMb, sentMb }) => [name, msPerTurn, diskMb, sentMb]),
    );
    if (bench.chart && shape.window) await saveChart(bench.chart, rows);
  }
}
