import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Setup } from "../job.js";
import { CONTENDERS, launch, type Name, newFolder, type Process } from "../process.js";
import { printTable } from "../report.js";
import type { Bench } from "./measure.js";

const KILLS = 5;
const RACES = 10;
const PATIENCE_MS = 30_000;

/** A contender's storage, and the file in which its effects are counted from outside. */
function world({ model }: Bench, approval: boolean): { setup: Setup; times(id: string): number } {
  const effects = join(newFolder(), "effects");
  writeFileSync(effects, "");
  return {
    setup: { url: model.url, folder: newFolder(), effects, approval },
    times: (id) =>
      readFileSync(effects, "utf8")
        .split("\n")
        .filter((line) => line === id).length,
  };
}

/** Kills the process after the effect and before the tool returns. Another then carries the thread on. */
async function repeatsAfterKill(bench: Bench, name: Name): Promise<number> {
  const { setup, times } = world(bench, false);
  let process = await launch(name, setup);
  let repeats = 0;
  for (let kill = 0; kill < KILLS; kill++) {
    const id = `kill${kill}`;
    bench.model.play({ kind: "graph", calls: [{ id, needs: [], ms: 600 }] });
    process.ask("start", id).catch(() => undefined);
    for (const deadline = Date.now() + PATIENCE_MS; times(id) === 0; await sleep(10))
      if (Date.now() > deadline) throw new Error(`${name} did not make its call.`);
    await sleep(200);
    await process.kill();
    process = await launch(name, setup);
    const { error } = await process.ask("recover", id);
    if (error) throw new Error(`${name} did not recover: ${error}`);
    if (times(id) > 1) repeats++;
  }
  await process.kill();
  return repeats;
}

/** Two processes approve the same waiting thread at the same moment. */
async function repeatsAfterRace(bench: Bench, name: Name): Promise<number> {
  const { setup, times } = world(bench, true);
  const pair: [Process, Process] = [await launch(name, setup), await launch(name, setup)];
  let repeats = 0;
  for (let race = 0; race < RACES; race++) {
    const id = `race${race}`;
    bench.model.play({ kind: "graph", calls: [{ id, needs: [], ms: 200 }] });
    const { error } = await pair[0].ask("start", id);
    await sleep(300);
    if (error || times(id) > 0) throw new Error(`${name} did not wait for approval. ${error ?? ""}`);
    const reports = await Promise.all(pair.map((process) => process.ask("approve", id)));
    if (times(id) === 0) throw new Error(`${name} lost an approval: ${JSON.stringify(reports)}`);
    if (times(id) > 1) repeats++;
  }
  for (const process of pair) await process.kill();
  return repeats;
}

export async function effects(bench: Bench): Promise<void> {
  const rows = [];
  for (const name of bench.names) {
    const [killed, raced] = [await repeatsAfterKill(bench, name), await repeatsAfterRace(bench, name)];
    rows.push([CONTENDERS[name], `${killed} of ${KILLS}`, `${raced} of ${RACES}`]);
  }
  printTable(["Repeated effects", "After a kill", "After a double approval"], rows);
}
