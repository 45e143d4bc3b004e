import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Run } from "../../src/index.js";
import { LEASE_MS } from "../../src/storage/lease.js";
import { type OutsideCall, PLAN, withCluster } from "./cluster.js";

const THREADS = Number(process.argv[2] ?? 1000);
if (!Number.isInteger(THREADS) || THREADS < 20 || THREADS > 10_000) {
  console.error("Give a number of threads from 20 to 10000: npm run chaos:cluster -- [THREADS]");
  process.exit(2);
}
const PATIENCE_MS = 120_000 + THREADS * 500;
/** More threads are in progress than the workers have room for, so the queue is seldom empty. */
const IN_PROGRESS = 100;
const FAULTS = ["kill", "empty", "freeze", "postgres", "kill", "redis", "freeze", "empty", "outage", "kill"] as const;

const inDoubt = ({ status, pending }: Run) => status === "waiting" && pending.every(({ kind }) => kind === "doubt");
let strike = (_call: OutsideCall) => {};

await withCluster(
  { server: { threads: 16 }, onCall: (call) => strike(call) },
  PATIENCE_MS + 180_000,
  async (cluster) => {
    const [gateways, workers] = await Promise.all([
      Promise.all([cluster.gateway(), cluster.gateway()]),
      Promise.all([cluster.worker(), cluster.worker(), cluster.worker()]),
    ]);
    const began = Date.now();
    const inTime = () => Date.now() - began < PATIENCE_MS;
    const wrong: string[] = [];

    const struck: Promise<unknown>[] = [];
    const killed = new Set<number>();
    const restarts = pLimit(1);
    const faults: Record<(typeof FAULTS)[number], (victim: (typeof workers)[number]) => Promise<unknown>> = {
      async kill(victim) {
        killed.add(Number(victim.pid));
        await victim.kill();
        workers.push(await cluster.worker());
      },
      async freeze({ child }) {
        child.kill("SIGSTOP");
        await sleep(LEASE_MS + 8000);
        child.kill("SIGCONT");
      },
      empty: () => restarts(() => cluster.withRedis((client) => client.flushall())),
      redis: () => restarts(() => cluster.redis.restart()),
      postgres: () => restarts(() => cluster.postgres.restart()),
      // A crash, and then longer away than the storage keeps trying.
      outage: () =>
        restarts(async () => {
          await cluster.postgres.down("immediate");
          await sleep(LEASE_MS);
          await cluster.postgres.up();
        }),
    };
    // Faults are spread over the first half of the calls. Each lands while its victim awaits a call's answer.
    strike = ({ pid }) => {
      const fault = FAULTS[struck.length];
      const victim = workers.find((worker) => worker.pid === pid && !killed.has(pid));
      const due = (((struck.length + 1) / FAULTS.length) * THREADS * PLAN.steps.length) / 2;
      if (fault && victim && cluster.calls.length >= due) struck.push(faults[fault](victim));
    };

    let asked = 0;
    let refused = 0;
    /** Asks the gateways in turn. A request that fails, as it does while Postgres is away, gives nothing. */
    const ask = (path: string, body?: object) => gateways[asked++ % 2]?.ask(path, body).catch(() => void refused++);
    const callsOf = (threadId: string) => cluster.calls.filter((call) => call.threadId === threadId);

    const accepted: string[] = [];
    /** Every other thread waits for an approval. No doubt is answered, and no thread is resumed by hand. */
    async function follow(position: number) {
      let run: Run | undefined;
      while (!run && inTime()) {
        run = await ask("threads", { plan: PLAN, autoApprove: position % 2 === 0 });
        if (!run) await sleep(1000);
      }
      if (!run) return;
      const { threadId } = run;
      accepted.push(threadId);
      let approved = false;
      while (inTime()) {
        const request = run?.pending.find(({ kind }) => kind === "plan");
        if (request) {
          if (callsOf(threadId).length > 0) wrong.push(`${threadId} acted before its approval`);
          if (approved) wrong.push(`${threadId} lost an accepted approval`);
          approved = !!(await ask(`threads/${threadId}/decisions`, { type: "approve", requestId: request.id }));
        } else if (run && run.status !== "running") return;
        await sleep(2000);
        run = await ask(`threads/${threadId}`);
      }
    }
    await pLimit(IN_PROGRESS).map(Array(THREADS).keys(), follow);
    await Promise.all(struck);

    // A thawed worker has its chance to repeat an effect, and then every worker drains, before anything is counted.
    await sleep(3000);
    const living = workers.filter(({ pid }) => !killed.has(Number(pid)));
    for (const { child } of living) child.kill("SIGTERM");
    for (const { ended, log } of living) if ((await ended) !== 0) wrong.push(`A worker ended badly: ${log()}`);
    for (const { child, log } of gateways) if (child.exitCode !== null) wrong.push(`A gateway ended: ${log()}`);

    const runs = await pLimit(8).map(accepted, (threadId) => gateways[0].ask(`threads/${threadId}`));
    const sent = cluster.calls.filter(({ name }) => name !== "read").map(({ threadId, name }) => `${threadId}/${name}`);
    const effects = new Set<string>();
    const repeated = sent.filter((effect) => effects.has(effect) || !effects.add(effect));
    const done = runs.filter(({ status }) => status === "done");
    const lost = runs.filter((run) => run.status !== "done" && !inDoubt(run));
    for (const { threadId, steps } of done) {
      for (const { id, tool } of PLAN.steps) {
        if (steps[id]?.output !== `${threadId}/${id}`) wrong.push(`${threadId}/${id} has another's result`);
        if (tool === "send" && !effects.has(`${threadId}/${id}`)) wrong.push(`${threadId}/${id} was never sent`);
      }
    }
    if (accepted.length < THREADS) wrong.push(`Only ${accepted.length} threads were accepted in time`);
    if (struck.length < FAULTS.length) wrong.push(`Only ${struck.length} of ${FAULTS.length} faults were struck`);
    wrong.push(...repeated.map((effect) => `${effect} was repeated`));
    wrong.push(...lost.map(({ threadId, status, error }) => `${threadId} is ${status} ${error?.message ?? ""}`));

    console.log(`${accepted.length} threads accepted, in ${Math.round((Date.now() - began) / 1000)} s
Faults: ${FAULTS.slice(0, struck.length).join(", ")}
Requests that failed and were made again: ${refused}
Done: ${done.length}
Waiting on a doubt: ${runs.filter(inDoubt).length}
Neither: ${lost.length}
Once effects: ${sent.length}
Repeated effects: ${repeated.length}`);
    if (wrong.length === 0) return;
    console.error([...[...gateways, ...workers].map(({ log }) => log().slice(-1500)), ...wrong].join("\n"));
    process.exitCode = 1;
  },
);
