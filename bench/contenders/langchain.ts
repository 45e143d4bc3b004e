// What the three contenders on LangChain share.
import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import { Command } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
import { type Contender, GOAL, MAX_TURNS, type Setup, WORK, type Work } from "../job.js";

interface Parts {
  model: ChatOpenAI;
  tools: [StructuredToolInterface];
  checkpointer: SqliteSaver;
}

export function partsOf({ url, folder }: Setup, work: Work): Parts {
  return {
    model: new ChatOpenAI({ model: "scripted", apiKey: "unused", configuration: { baseURL: url } }),
    tools: [tool(work, { ...WORK, schema: z.object({ id: z.string(), ms: z.number() }) })],
    checkpointer: SqliteSaver.fromConnString(`${folder}/state.db`),
  };
}

/** Checkpoints are written in the background, which is fastest, except where effects are counted. */
export function drive(graph: { invoke(input: unknown, config: object): Promise<unknown> }, setup: Setup): Contender {
  const durability = setup.effects ? "sync" : "async";
  async function invoke(thread_id: string, input: unknown): Promise<void> {
    await graph.invoke(input, { configurable: { thread_id }, recursionLimit: MAX_TURNS * 10, durability });
  }
  return {
    start: (thread) => invoke(thread, { messages: [{ role: "user", content: GOAL }] }),
    approve: (thread) => invoke(thread, new Command({ resume: { decisions: [{ type: "approve" }] } })),
    recover: (thread) => invoke(thread, null),
  };
}
