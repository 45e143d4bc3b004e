// One contender, in a process of its own. It does what `process.ts` asks, and reports how long that took.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Contender, Setup, Work } from "./job.js";
import type { Order, Report } from "./process.js";

const RESULT_BYTES = 2048;
const FILLER = "The order was packed on time and left the depot with the rest of the load. ".repeat(30);

const [name, json = ""] = process.argv.slice(2);
const setup: Setup = JSON.parse(json);
let calls = 0;

const work: Work = async ({ id, ms }) => {
  calls++;
  if (setup.effects) appendFileSync(setup.effects, `${id}\n`);
  if (ms > 0) await sleep(ms);
  return `${id}: ${FILLER}`.slice(0, RESULT_BYTES);
};

const contender: Contender = await (await import(`./contenders/${name}.js`)).open(setup, work);

process.on("message", async ({ act, thread }: Order) => {
  calls = 0;
  const began = performance.now();
  const error = await contender[act](thread).then(() => undefined, String);
  process.send?.({ ms: performance.now() - began, calls, error } satisfies Report);
});
process.on("disconnect", () => process.exit());
process.send?.("ready");
