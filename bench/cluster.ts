import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Run } from "../src/index.js";
import { PLAN, withCluster } from "../test/cluster/cluster.js";
import { sql } from "../test/support/services.js";

const WARM_UP = 60;
const THREADS = 200;
const REQUESTS = 200;
/** What the page asks for. */
const PAGE = 100;
const INBOX = `threads?status=waiting&limit=${PAGE}`;

/** Adds threads up to number $4, older than the real ones. One in ten copies thread $1, and the others thread $2. */
const SEED = `
  WITH copies AS (
    SELECT 'copy-' || n AS id, n, CASE WHEN n % 10 = 0 THEN $1 ELSE $2 END AS source
    FROM generate_series($3::integer + 1, $4::integer) AS n),
  entries AS (
    INSERT INTO countersign.journal
    SELECT id, seq, write_id, data FROM copies JOIN countersign.journal ON thread_id = source)
  INSERT INTO countersign.threads
  SELECT copies.id, user_id, agent, status, seq, updated_at - n
  FROM copies JOIN countersign.threads ON threads.id = source`;

await withCluster({}, 600_000, async (cluster) => {
  const [gateway, ...workers] = await Promise.all([cluster.gateway(), cluster.worker()]);
  const query = (statement: string, values?: unknown[]) => sql(cluster.postgres.url, statement, values);
  const count = async (condition = "true") =>
    Number((await query(`SELECT count(*) FROM countersign.threads WHERE ${condition}`))[0].count);
  const start = async (autoApprove: boolean) => (await gateway.ask("threads", { plan: PLAN, autoApprove })).threadId;
  async function settled() {
    while ((await count("status = 'running'")) > 0) await sleep(200);
  }

  /** From the first request to the last entry. */
  async function threadsPerSecond(threads: number) {
    const began = Date.now();
    await pLimit(8).map(Array(threads).keys(), () => start(true));
    await settled();
    if ((await count("status <> 'done'")) > 0) throw new Error("A thread did not finish.");
    const [{ ended }] = await query("SELECT max(updated_at) AS ended FROM countersign.threads");
    return ((threads * 1000) / (Number(ended) - began)).toFixed(1);
  }
  await threadsPerSecond(WARM_UP);
  console.log(`Threads per second, one worker: ${await threadsPerSecond(THREADS)}`);
  workers.push(await cluster.worker());
  await threadsPerSecond(WARM_UP * 2);
  console.log(`Threads per second, two workers: ${await threadsPerSecond(THREADS)}`);

  const sources = [await start(false), await start(true)];
  await settled();
  await query("DELETE FROM countersign.threads WHERE id <> ALL($1)", [sources]);
  for (const stored of [1000, 100_000]) {
    await query(SEED, [...sources, await count(), stored]);
    for (const statement of ["ANALYZE", "CHECKPOINT"]) await query(statement);
    const times = [];
    for (let request = -REQUESTS / 4; request < REQUESTS; request++) {
      const began = performance.now();
      const inbox = await gateway.ask<Run[]>(INBOX);
      if (request >= 0) times.push(performance.now() - began);
      if (inbox.filter(({ pending }) => pending.length > 0).length !== PAGE) throw new Error("The inbox is not full.");
    }
    const p95 = times.sort((a, b) => a - b)[Math.ceil(REQUESTS * 0.95) - 1];
    console.log(`Inbox p95, ${(await count()).toLocaleString("en")} stored threads: ${p95?.toFixed(1)} ms`);
  }
});
