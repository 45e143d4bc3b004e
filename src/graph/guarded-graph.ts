import type { RunnableConfig } from "@langchain/core/runnables";
import { Command, CompiledStateGraph, isCommand, type START } from "@langchain/langgraph";
import { CountersignError } from "../errors.js";
import { isRecord, nestsDeeperThan, toJson } from "../json.js";
import { seal } from "./channels.js";
import type { GraphState, GraphUpdate, InputState, OutputState } from "./state.js";

const INTERRUPT_ID = /^[0-9a-f]{32}$/;
const MAX_DEPTH = 100;

type NodeName = typeof START | "planner" | "approval" | "executor" | "reviewer" | "replanner";
export type Graph = CompiledStateGraph<GraphState, GraphUpdate, NodeName, typeof InputState, typeof OutputState>;
type Input = Parameters<Graph["_streamIterator"]>[0];

/** LangGraph stores an input or an answer before any node sees it, so what must not be stored is caught here. */
export class GuardedGraph extends CompiledStateGraph<
  GraphState,
  GraphUpdate,
  NodeName,
  typeof InputState,
  typeof OutputState
> {
  override async *_streamIterator(
    input: Input,
    options?: Parameters<Graph["_streamIterator"]>[1],
  ): ReturnType<Graph["_streamIterator"]> {
    if (isCommand(input) && input.resume !== undefined) await this.assertWaiting(options);
    yield* super._streamIterator(storable(input), options);
  }

  /** Left to LangGraph, an answer would create an unknown thread, and be dropped by a finished one. */
  private async assertWaiting({ configurable = {} }: RunnableConfig = {}): Promise<void> {
    const { thread_id: threadId, checkpoint_ns: nested } = configurable;
    if (nested || threadId === undefined || typeof this.checkpointer !== "object") return;
    const { createdAt, tasks } = await this.getState({ configurable });
    if (!createdAt) {
      throw new CountersignError("unknown_thread", `There is no thread "${threadId}". Start it with a goal or a plan.`);
    }
    if (!tasks.some(({ name }) => name === "approval")) {
      const remedy = "Send null to carry on a stopped run, or a goal or a plan to start another.";
      throw new CountersignError("not_waiting", `Thread "${threadId}" is not waiting for a decision. ${remedy}`);
    }
  }
}

function storable(input: Input): Input {
  if (isCommand(input)) {
    const { resume, update, goto, graph } = input;
    if ([goto ?? []].flat().length > 0) {
      throw new CountersignError(
        "invalid_input",
        `The graph chooses its own next node. Send a Command with no "goto".`,
      );
    }
    if (resume === undefined) return input;
    const answers = isRecord(resume) ? Object.entries(resume) : [];
    const byInterrupt = answers.length > 0 && answers.every(([id]) => INTERRUPT_ID.test(id));
    const sealed = byInterrupt ? Object.fromEntries(answers.map(([id, answer]) => [id, inert(answer)])) : inert(resume);
    return new Command({ resume: sealed, update, goto, graph });
  }
  if (!isRecord(input)) return input;
  const data = ["plan", "inputs"].filter((key) => input[key] !== undefined);
  return { ...input, ...Object.fromEntries(data.map((key) => [key, inert(input[key])])) };
}

function inert(value: unknown): unknown {
  if (!nestsDeeperThan(value, MAX_DEPTH)) return seal(toJson(value));
  throw new CountersignError("invalid_input", `The input is nested over ${MAX_DEPTH} levels deep, or holds itself.`);
}
