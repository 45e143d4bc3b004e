import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { createDurableAgent } from "@mastra/core/agent/durable";
import { TokenLimiterProcessor } from "@mastra/core/processors";
import { createTool } from "@mastra/core/tools";
import { LibSQLStore } from "@mastra/libsql";
import { z } from "zod";
import { type Contender, GOAL, MAX_TURNS, type Setup, WORK, type Work } from "../job.js";

interface Streamed {
  output: { fullStream: AsyncIterable<{ type: string; payload?: unknown }> };
  cleanup(): void;
}

export async function open({ url, folder, window, approval }: Setup, work: Work): Promise<Contender> {
  const inputSchema = z.object({ id: z.string(), ms: z.number() });
  const agent = new Agent({
    id: "bench",
    name: "bench",
    instructions: "Do the work.",
    model: { providerId: "scripted", modelId: "scripted", url, apiKey: "unused" },
    tools: { [WORK.name]: createTool({ id: WORK.name, description: WORK.description, inputSchema, execute: work }) },
    inputProcessors: window ? [new TokenLimiterProcessor({ limit: Math.floor(window * 0.7) })] : [],
  });
  const durable = createDurableAgent({ agent, maxSteps: MAX_TURNS });
  const storage = new LibSQLStore({ id: "bench", url: `file:${folder}/state.db` });
  // Without automatic recovery, a running agent saves nothing.
  new Mastra({ agents: { durable }, storage, recovery: { durableAgents: "auto" }, logger: false });
  await storage.init();

  async function drain({ output, cleanup }: Streamed): Promise<void> {
    for await (const { type, payload } of output.fullStream) {
      if (type === "error") throw new Error(JSON.stringify(payload));
      if (type === "tool-call-approval") return;
    }
    cleanup();
  }
  return {
    start: async (runId) =>
      drain(await durable.stream(GOAL, { runId, maxSteps: MAX_TURNS, requireToolApproval: approval })),
    approve: async (runId) => drain(await durable.resume(runId, { approved: true })),
    recover: async (runId) => drain(await durable.recover(runId, { force: true })),
  };
}
