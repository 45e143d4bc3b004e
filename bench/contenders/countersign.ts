import { z } from "zod";
import { createOrchestrator, defineTool, type Run } from "../../dist/index.js";
import { type Contender, GOAL, MAX_TURNS, type Setup, WORK, type Work } from "../job.js";

export async function open({ url, folder, window, effects, approval }: Setup, work: Work): Promise<Contender> {
  const schema = z.object({ id: z.string(), ms: z.number() });
  const orchestrator = await createOrchestrator({
    model: { name: "scripted", baseUrl: url, contextWindow: window ?? 1_000_000 },
    tools: [defineTool({ ...WORK, schema, effect: effects ? "once" : "none", run: work })],
    workspace: folder,
    storage: `${folder}/state`,
    limits: { modelCalls: MAX_TURNS },
  });
  function check({ error }: Run): void {
    if (error) throw new Error(error.message);
  }
  return {
    start: async (threadId) => check(await orchestrator.start({ goal: GOAL, threadId, autoApprove: !approval })),
    approve: async (threadId) => check(await orchestrator.resume(threadId, { type: "approve" })),
    async recover(threadId) {
      const { pending } = await orchestrator.resume(threadId);
      if (pending[0]?.kind !== "doubt") throw new Error("Nobody was asked about the call that was cut off.");
    },
  };
}
