import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import type { Decision, Request, Run } from "../../src/index.js";
import { Journal } from "../../src/run/journal.js";
import { phaseOf } from "../../src/run/phase.js";
import { openStorage } from "../../src/storage/open.js";
import { call, pass, plan, startModelServer } from "../support/model-server.js";
import { type Child, type OutsideCall, type Program, startChild } from "./processes.js";
import { audit, ELEMENTS, receipt, STEPS } from "./scenario.js";

const MOMENTS = ["planning", "approval", "parallel", "each", "review"] as const;
type Moment = (typeof MOMENTS)[number];

const LOSER_CODES = ["thread_busy", "not_waiting", "stale_request"];
/** More answers than any thread needs: one that asks for more is going in circles. */
const MAX_ANSWERS = 40;

/**
 * Kills children at seeded moments, each child first finishing what the last one left, then races pairs of approvals.
 * The seed fixes where each kill is aimed. Where it lands depends on timing too, and is read from the journal.
 */
export async function chaos(program: Program, { kills, races, seed }: { kills: number; races: number; seed: number }) {
  const draws = fc.sample(fc.noBias(fc.nat(9999)), { seed, numRuns: 10 * kills + 1000 });
  const delays = [...draws].reverse();
  let delayed = 0;
  const draw = (below: number) => (draws.pop() ?? 0) % below;
  const dawdle = () => sleep((delays[delayed++ % delays.length] ?? 0) % 10);

  const report = {
    kills: 0,
    races: 0,
    threads: 0,
    landed: {} as Record<string, number>,
    doubts: { happened: 0, retry: 0 },
    faults: { repeated: [] as string[], lost: [] as string[], misplaced: [] as string[], races: [] as string[] },
  };
  const effects: OutsideCall[] = [];
  const outcomes = new Map<string, Run | undefined>();
  let reach: (moment: Moment) => void = () => undefined;

  const slowly = async <Reply>(moment: Moment, reply: Reply) => {
    reach(moment);
    await dawdle();
    return reply;
  };
  const server = await startModelServer({
    planner: () => slowly("planning", plan(STEPS)),
    reviewer: () => slowly("review", pass("Done.")),
    steps: { agent: ({ text }) => text.match(/receipt\/[\w/-]+/)?.[0] ?? call("send", { name: "agent" }) },
  });
  const workspace = mkdtempSync(join(tmpdir(), "countersign-chaos-"));
  const options = { workspace, storage: join(workspace, ".countersign"), model: server.model };
  const children = new Set<Child>();

  function spawn() {
    const child = startChild(program, options, async (made) => {
      const moment = ELEMENTS.includes(made.name) ? "each" : "parallel";
      await slowly(moment, null);
      // A call whose sender died this early never arrived.
      if (!children.has(child)) return null;
      effects.push(made);
      return slowly(moment, receipt(made.threadId, made.name));
    });
    children.add(child);
    return child;
  }

  function kill(child: Child) {
    children.delete(child);
    return child.kill();
  }

  function decide(threadId: string, request: Request): Decision {
    if (request.kind === "plan") reach("approval");
    if (request.kind !== "doubt") return { type: "approve", requestId: request.id };
    const seen = effects.find(({ idempotencyKey }) => idempotencyKey === request.idempotencyKey);
    report.doubts[seen ? "happened" : "retry"]++;
    return {
      requestId: request.id,
      ...(seen ? { type: "happened", message: receipt(threadId, seen.name) } : { type: "retry" }),
    };
  }

  /** Takes a thread to its end. Gives false if the child was killed first. */
  async function finish(child: Child, threadId: string, isNew: boolean) {
    outcomes.set(threadId, undefined);
    try {
      let run = await (isNew ? child.ask("start", { threadId, goal: "Send them all." }) : child.ask("get", threadId));
      for (let turn = 0; turn < MAX_ANSWERS && ["waiting", "running", "stopped"].includes(run.status); turn++) {
        const [request] = run.status === "waiting" ? run.pending : [];
        run = await child.ask("resume", threadId, ...(request ? [decide(threadId, request)] : []));
      }
      outcomes.set(threadId, run);
    } catch (error) {
      if (!children.has(child)) return false;
      throw new Error(`Thread ${threadId} is lost.`, { cause: error });
    }
    return true;
  }

  /** Opened afresh each time, so that no connection outlives a kill and the next one has the log to recover. */
  async function landing(threadId: string) {
    const storage = await openStorage(options.storage);
    const { run } = await Journal.read(storage, threadId).finally(() => storage.close());
    if (phaseOf(run) !== "executing") return phaseOf(run);
    return run.state("list").status === "done" ? "each" : "parallel steps";
  }

  try {
    // Node 22 and later write a compile cache at a clean exit, which no victim reaches.
    const warming = spawn();
    await finish(warming, `t${report.threads++}`, true);
    await warming.ask("exit").catch(() => undefined);

    let unfinished: string | undefined;
    let aims: Moment[] = [];
    for (; report.kills < kills; report.kills++) {
      if (aims.length === 0) aims = [...MOMENTS];
      const [aim] = aims.splice(draw(aims.length), 1);
      let skip = aim === "parallel" || aim === "each" ? draw(8) : 0;
      const afterMs = draw(2) * draw(25);
      const victim = spawn();
      let killing: Promise<void> | undefined;
      reach = (moment) => {
        if (moment === aim && skip-- === 0) killing = afterMs ? sleep(afterMs).then(() => kill(victim)) : kill(victim);
      };
      let threadId = "";
      for (let tries = 0; !killing; tries++) {
        if (tries > 5) throw new Error(`No thread reaches ${aim}: ${JSON.stringify(outcomes.get(threadId))}`);
        threadId = unfinished ?? `t${report.threads++}`;
        unfinished = (await finish(victim, threadId, !unfinished)) ? undefined : threadId;
      }
      await killing;
      const phase = await landing(threadId);
      report.landed[phase] = (report.landed[phase] ?? 0) + 1;
      server.requests.length = 0;
    }

    reach = () => undefined;
    const pair = [spawn(), spawn()] as const;
    if (unfinished) await finish(pair[0], unfinished, false);
    // Both must have loaded everything, or the first races would be won by default.
    if (races > 0) for (const child of pair) await finish(child, `t${report.threads++}`, true);
    for (; report.races < races; report.races++) {
      const threadId = `t${report.threads++}`;
      const [first, second] = draw(2) ? pair : [pair[1], pair[0]];
      const { pending } = await first.ask("start", { threadId, goal: "Send them all." });
      const approval = { type: "approve", requestId: pending[0]?.id };
      const ends = await Promise.allSettled([first, second].map((child) => child.ask("resume", threadId, approval)));
      const codes = ends.flatMap((end) => (end.status === "rejected" ? [end.reason.code] : []));
      if (codes.length !== 1 || !LOSER_CODES.includes(codes[0])) report.faults.races.push(`${threadId}: [${codes}]`);
      await finish(second, threadId, false);
    }

    for (const [threadId, run] of outcomes) {
      const found = audit(threadId, run, effects);
      for (const kind of ["repeated", "lost", "misplaced"] as const) report.faults[kind].push(...found[kind]);
    }
    return report;
  } finally {
    await Promise.all([...children].map(kill));
    await server.close();
    rmSync(workspace, { recursive: true, force: true });
  }
}
