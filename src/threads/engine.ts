import type { Options } from "../graph/options.js";
import { type Host, openRuntime, type Runtime } from "../graph/runtime.js";
import type { Run } from "../run/contract.js";
import type { RunEvent } from "../run/events.js";
import { prepareNewRun, prepareResume } from "./advancing.js";
import type { Orchestrator } from "./orchestrator-types.js";
import { listRuns, readEvents, readRun, readRuns, viewLatest } from "./reading.js";
import { Runner } from "./runner.js";

/** The orchestrator, and what only the command line and the server need of it. */
export interface Engine extends Orchestrator {
  runtime: Runtime;
  events(threadId: string): Promise<RunEvent[]>;
  runs(threadId: string): Promise<Run[]>;
}

export async function createOrchestrator(options: Options = {}): Promise<Orchestrator> {
  const runtime = await openRuntime(options);
  return orchestrate(runtime, new Runner(runtime));
}

export async function openEngine(options: unknown, host?: Host): Promise<Engine> {
  const runtime = await openRuntime(options, host);
  return {
    ...orchestrate(runtime, new Runner(runtime)),
    runtime,
    events: (threadId) => readEvents(runtime.storage, threadId),
    runs: (threadId) => readRuns(runtime.storage, threadId),
  };
}

export function orchestrate(runtime: Runtime, runner: Runner): Orchestrator {
  const { storage } = runtime;
  let closed: Promise<void> | undefined;
  return {
    async start(input, options = {}) {
      runner.assertOpen();
      const { journal, open } = await prepareNewRun(runtime, input, options);
      return runner.run(journal, open, { ...options, autoApprove: options.autoApprove ?? input.autoApprove });
    },
    async resume(threadId, decision, options = {}) {
      runner.assertOpen();
      const { journal, open } = await prepareResume(runtime, threadId, decision, options);
      return open ? runner.run(journal, open, options) : viewLatest(storage, journal);
    },
    async get(threadId) {
      runner.assertOpen();
      return readRun(storage, threadId);
    },
    async list(options) {
      runner.assertOpen();
      return listRuns(storage, options);
    },
    close() {
      closed ??= runner.close().then(runtime.close);
      return closed;
    },
  };
}
