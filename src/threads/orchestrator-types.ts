import type { Json } from "../json.js";
import type { Plan } from "../plan/schema.js";
import type { Decision, Run, RunStatus } from "../run/contract.js";
import type { AutoApprove } from "../run/entries.js";
import type { RunEvent } from "../run/events.js";
import type { Limits } from "../run/limits.js";

export type { AutoApprove };

export interface StartInput {
  goal?: string;
  /** A plan, or its YAML or JSON text. */
  plan?: Plan | string;
  inputs?: Record<string, Json>;
  threadId?: string;
  userId?: string;
  autoApprove?: AutoApprove;
}

export interface RunOptions {
  onEvent?: (event: RunEvent) => void;
  /** Aborting it stops the run, which can be resumed. */
  signal?: AbortSignal;
  autoApprove?: AutoApprove;
  /** Over the configured limits, for the rest of this run. */
  limits?: Partial<Limits>;
  /** Who decides, for the record. By default, the thread's user. */
  userId?: string;
}

export interface ListOptions {
  status?: RunStatus;
  userId?: string;
  /** 100 by default. */
  limit?: number;
}

export interface Orchestrator {
  /** Starts a run. Resolves when it ends, stops or waits. */
  start(input: StartInput, options?: RunOptions): Promise<Run>;
  /** Answers a request, or with no decision carries on a stopped run. Resolves as `start` does. */
  resume(threadId: string, decision?: Decision, options?: RunOptions): Promise<Run>;
  /** The thread's latest run. */
  get(threadId: string): Promise<Run>;
  /** The latest run of each thread, the most recently changed first. */
  list(options?: ListOptions): Promise<Run[]>;
  /** Stops the runs in hand, and closes the storage. */
  close(): Promise<void>;
}
