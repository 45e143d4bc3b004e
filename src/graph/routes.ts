import { END } from "@langchain/langgraph";
import type { GraphState } from "./state.js";

type Where = Pick<GraphState, "phase">;

// A node does nothing unless the journal says that it is its turn. So where the journal is ahead of the checkpoint,
// as after a crash between the two, following these routes catches up.

export function afterPlanner({ phase }: Where): "approval" | typeof END {
  return phase === "ended" ? END : "approval";
}

export function afterApproval({ phase }: Where): "approval" | "executor" | "replanner" | typeof END {
  if (phase === "ended") return END;
  if (phase === "replanning") return "replanner";
  return phase === "approval" ? "approval" : "executor";
}

export function afterExecutor({ phase }: Where): "reviewer" | "approval" {
  return phase === "reviewing" || phase === "ended" ? "reviewer" : "approval";
}

export function afterReviewer({ phase }: Where): "replanner" | typeof END {
  return phase === "ended" ? END : "replanner";
}

export function afterReplanner({ phase }: Where): "approval" | "executor" | typeof END {
  if (phase === "ended") return END;
  return phase === "approval" ? "approval" : "executor";
}
