/** One call of the tool `work`, which takes `ms` and cannot start before its needs have ended. */
export interface Call {
  id: string;
  needs: string[];
  ms: number;
}

export type Job =
  /** Calls that are known from the start. */
  | { kind: "graph"; calls: Call[] }
  /** Calls that the model chooses one at a time, in `steps` stretches that need none of each other's messages. */
  | { kind: "turns"; turns: number; steps: number };

/** How a contender is set up. */
export interface Setup {
  /** Of the scripted model. */
  url: string;
  /** Where the contender keeps its state. */
  folder: string;
  /** The model's context window, in tokens. Without one, the whole history fits. */
  window?: number;
  /** Makes `work` a side effect, which adds a line to this file. */
  effects?: string;
  /** Whether `work` waits for a person's approval. */
  approval?: boolean;
}

export type Work = (args: { id: string; ms: number }) => Promise<string>;

export interface Contender {
  /** Runs a goal until it ends, or waits for approval. */
  start(thread: string): Promise<void>;
  approve(thread: string): Promise<void>;
  /** Carries on after the process that ran it was killed. */
  recover(thread: string): Promise<void>;
}

export const GOAL = "Do the work.";
export const WORK = { name: "work", description: "Do one piece of work." };
export const MAX_TURNS = 1000;
