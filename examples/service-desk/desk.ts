import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { CountersignError, createOrchestrator, defineTool, type Run } from "countersign";
import { z } from "zod";

export const CATEGORIES = ["waste", "parking", "housing", "other"];
export const PRIORITIES = ["low", "normal", "urgent"];

const TABLES = `
  create table if not exists tickets (
    id integer primary key autoincrement,
    call_key text not null unique,
    user_id text not null,
    request text not null,
    category text not null,
    priority text not null,
    status text not null default 'open',
    opened_at text not null default current_timestamp
  );
  create unique index if not exists one_open_ticket on tickets (user_id, request) where status = 'open';
  create table if not exists queue (
    id integer primary key autoincrement,
    call_key text not null unique,
    thread_id text not null unique
  );`;

function inDesk<Result>(workspace: string, work: (desk: Database.Database) => Result): Result {
  mkdirSync(join(workspace, "out"), { recursive: true });
  const desk = new Database(join(workspace, "out", "desk.sqlite"));
  try {
    return desk.transaction(() => work(desk.exec(TABLES))).immediate();
  } finally {
    desk.close();
  }
}

export const openTicket = defineTool({
  name: "open_ticket",
  description: "Open a ticket for a complaint, or find the one it already has. Returns { id, category, priority }.",
  schema: z.object({ request: z.string().min(1), category: z.enum(CATEGORIES), priority: z.enum(PRIORITIES) }),
  // Safe to run again: the call's key finds the ticket after a crash, and the person's words when they send them twice.
  effect: "repeatable",
  run: (args, { workspace, userId, idempotencyKey }): unknown =>
    inDesk(workspace, (desk) => {
      const values = { ...args, userId, idempotencyKey };
      const existing = desk.prepare(`
        select id, category, priority from tickets
        where call_key = :idempotencyKey or (user_id = :userId and request = :request and status = 'open')`);
      const insert = desk.prepare(`
        insert into tickets (call_key, user_id, request, category, priority)
        values (:idempotencyKey, :userId, :request, :category, :priority)
        returning id, category, priority`);
      return existing.get(values) ?? insert.get(values);
    }),
});

function awaitsStaff({ status, steps }: Run): boolean {
  const joined = steps.queue?.status === "running" || steps.queue?.status === "done";
  return joined && steps.staff?.status !== "failed" && ["running", "waiting", "stopped"].includes(status);
}

/** A run that is cancelled, rejected or deleted never reaches `leave_queue`, so the threads' storage is asked. */
async function departedRows(workspace: string, ownThread: string): Promise<number[]> {
  const storage = join(workspace, ".countersign");
  if (!existsSync(storage)) return [];
  const rows = inDesk(workspace, (desk) =>
    desk.prepare<[], { id: number; thread_id: string }>("select id, thread_id from queue").all(),
  );
  const threads = await createOrchestrator({ workspace, storage });
  const find = (threadId: string): Promise<Run | undefined> =>
    threads.get(threadId).catch((error: unknown) => {
      if (error instanceof CountersignError && error.code === "unknown_thread") return undefined;
      throw error;
    });
  try {
    // When threads are kept elsewhere, to be unknown here says nothing of them.
    if (!(await find(ownThread))) return [];
    const runs = await Promise.all(rows.map((row) => find(row.thread_id)));
    return rows.filter((_, at) => !(runs[at] && awaitsStaff(runs[at]))).map(({ id }) => id);
  } finally {
    await threads.close();
  }
}

export const joinQueue = defineTool({
  name: "join_queue",
  description: "Put this conversation in the queue for a member of staff. Returns { place }, from 1.",
  schema: z.object({}),
  effect: "repeatable",
  async run(_args, { workspace, threadId, idempotencyKey }): Promise<unknown> {
    const departed = await departedRows(workspace, threadId);
    return inDesk(workspace, (desk) => {
      for (const id of departed) desk.prepare("delete from queue where id = ?").run(id);
      // A thread keeps its place after a crash, but not from an earlier run.
      desk.prepare("delete from queue where thread_id = ? and call_key <> ?").run(threadId, idempotencyKey);
      desk.prepare("insert or ignore into queue (call_key, thread_id) values (?, ?)").run(idempotencyKey, threadId);
      return desk
        .prepare("select count(*) as place from queue where id <= (select id from queue where thread_id = ?)")
        .get(threadId);
    });
  },
});

export const leaveQueue = defineTool({
  name: "leave_queue",
  description: "Take this conversation out of the queue.",
  schema: z.object({}),
  effect: "repeatable",
  run(_args, { workspace, threadId }): string {
    inDesk(workspace, (desk) => desk.prepare("delete from queue where thread_id = ?").run(threadId));
    return "Left the queue.";
  },
});
