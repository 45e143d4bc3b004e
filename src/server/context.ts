import { parseJson } from "../json.js";
import { Journal } from "../run/journal.js";
import type { Cache } from "../storage/storage.js";
import { visibleThread } from "./access.js";
import { contextSchema, type ThreadContext } from "./api.js";
import type { Exchange, Parts } from "./exchange.js";
import { writtenFiles } from "./files.js";

const EARLIER_TTL_MS = 3_600_000;

export async function readContext(parts: Parts, c: Exchange): Promise<ThreadContext> {
  const { threadId, owner, agent } = await visibleThread(parts, c);
  const { storage } = parts.service;
  const journal = await Journal.read(storage, threadId);
  return {
    userId: owner,
    agent,
    access: journal.run.plan?.access ?? {},
    files: [...writtenFiles(journal)].map(([path, bytes]) => ({ path, bytes })),
    earlier: await earlierRuns(storage.cache, journal),
  };
}

/** What came before a run never changes, so an entry needs no invalidation. */
async function earlierRuns(cache: Cache, { threadId, runs, run }: Journal): Promise<ThreadContext["earlier"]> {
  if (runs.length === 1) return [];
  const key = `earlier:${threadId}:${run.start.runId}`;
  const kept = contextSchema.shape.earlier.safeParse(parseJson((await cache.get(key)) ?? ""));
  if (kept.success) return kept.data;
  const earlier = runs
    .slice(0, -1)
    .map(({ start, status, end }) => ({ runId: start.runId, goal: start.goal, status, answer: end?.answer ?? null }));
  await cache.set(key, JSON.stringify(earlier), EARLIER_TTL_MS);
  return earlier;
}
