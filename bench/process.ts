import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Contender, Setup } from "./job.js";

/** The file in `contenders/`, and the name in the tables. */
export const CONTENDERS = {
  countersign: "Countersign",
  "plan-loop": "LangGraph plan loop",
  "create-agent": "createAgent",
  deepagents: "deepagents",
  mastra: "Mastra durable",
};
export type Name = keyof typeof CONTENDERS;
export const NAMES = Object.keys(CONTENDERS) as Name[];

export interface Order {
  act: keyof Contender;
  thread: string;
}

export interface Report {
  ms: number;
  /** Of the tool `work`. */
  calls: number;
  error?: string;
}

export interface Process {
  ask(act: Order["act"], thread: string): Promise<Report>;
  /** Runs a goal, and throws unless it ends after exactly this many calls. Gives the milliseconds. */
  run(calls: number): Promise<number>;
  kill(): Promise<void>;
}

/** Nothing of the user's reaches a contender: no key, no tracing, no telemetry. */
export const BARE_ENV = {
  PATH: process.env.PATH,
  MASTRA_TELEMETRY_DISABLED: "true",
  // Mastra's claim on a run otherwise outlives its process by 15 seconds.
  MASTRA_AGENT_THREAD_LEASE_TTL_MS: "3000",
};

const scratch = mkdtempSync(join(tmpdir(), "countersign-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function newFolder(): string {
  return mkdtempSync(join(scratch, "run-"));
}

export async function launch(name: Name, setup: Setup): Promise<Process> {
  const child = fork(new URL("child.ts", import.meta.url), [name, JSON.stringify(setup)], {
    env: BARE_ENV,
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const exited = once(child, "exit");
  const next = async (): Promise<Report> =>
    (await Promise.race([once(child, "message"), exited.then(() => Promise.reject(new Error(`${name} ended.`)))]))[0];
  const ask: Process["ask"] = (act, thread) => {
    child.send({ act, thread } satisfies Order);
    return next();
  };
  await next();
  return {
    ask,
    async run(expected) {
      const { ms, calls, error } = await ask("start", crypto.randomUUID());
      if (error || calls !== expected) throw new Error(`${name} made ${calls} of ${expected} calls. ${error ?? ""}`);
      return ms;
    },
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
