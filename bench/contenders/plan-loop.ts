// Plan-and-execute as it is usually written: ready steps go out in waves of `Send`, and a task is a subgraph.
import { type BaseMessage, HumanMessage, RemoveMessage } from "@langchain/core/messages";
import { Annotation, interrupt, MessagesAnnotation, Send, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { z } from "zod";
import type { Contender, Setup, Work } from "../job.js";
import { drive, partsOf } from "./langchain.js";

const stepSchema = z.object({
  id: z.string(),
  needs: z.array(z.string()),
  args: z.record(z.string(), z.unknown()).optional(),
  task: z.string().optional(),
});
type Step = z.infer<typeof stepSchema>;

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  steps: Annotation<Step[]>,
  results: Annotation<Record<string, string>>({ reducer: (all, more) => ({ ...all, ...more }), default: () => ({}) }),
});

export function open(setup: Setup, work: Work): Contender {
  const { model, tools, checkpointer } = partsOf(setup, work);
  const planner = model.bindTools([{ name: "submit_plan", schema: z.object({ steps: z.array(stepSchema) }) }]);
  const worker = model.bindTools(tools);

  /** Past 70% of the window, the oldest turn leaves the state for good, which keeps checkpoints small. */
  async function think({ messages }: typeof MessagesAnnotation.State): Promise<{ messages: BaseMessage[] }> {
    const tokens = messages.reduce((sum, { text }) => sum + 20 + text.length / 4, 0);
    const dropped = setup.window && tokens > setup.window * 0.7 ? messages.slice(1, 3) : [];
    const reply = await worker.invoke(messages.filter((message) => !dropped.includes(message)));
    return { messages: [...dropped.map(({ id = "" }) => new RemoveMessage({ id })), reply] };
  }

  const agent = new StateGraph(MessagesAnnotation)
    .addNode("model", think)
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile();

  async function execute({ id, args, task }: Step): Promise<typeof State.Update> {
    const done = task
      ? (await agent.invoke({ messages: [new HumanMessage(task)] })).messages.at(-1)?.text
      : await tools[0].invoke(args);
    return { results: { [id]: String(done) } };
  }

  function nextWave({ steps, results }: typeof State.State): Send[] | "answer" {
    const ready = steps.filter(({ id, needs }) => !(id in results) && needs.every((need) => need in results));
    return ready.length > 0 ? ready.map((step) => new Send("execute", step)) : "answer";
  }

  const graph = new StateGraph(State)
    .addNode("plan", async ({ messages }) => ({ steps: (await planner.invoke(messages)).tool_calls?.[0]?.args.steps }))
    .addNode("approve", ({ steps }) => void (setup.approval && interrupt(steps)))
    .addNode("execute", execute)
    .addNode("answer", async ({ results }) => ({ messages: [await model.invoke(JSON.stringify(results))] }))
    .addNode("join", () => ({}))
    .addEdge(START, "plan")
    .addEdge("plan", "approve")
    .addEdge("execute", "join")
    .addConditionalEdges("approve", nextWave)
    .addConditionalEdges("join", nextWave)
    .compile({ checkpointer });
  return drive(graph, setup);
}
