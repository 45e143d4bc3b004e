import type { Options } from "../graph/options.js";
import { openRuntime } from "../graph/runtime.js";
import { orchestrate } from "./engine.js";
import type { Orchestrator } from "./orchestrator-types.js";
import { Runner } from "./runner.js";

export async function createOrchestrator(options: Options = {}): Promise<Orchestrator> {
  const runtime = await openRuntime(options);
  return orchestrate(runtime, new Runner(runtime));
}
