import { createDeepAgent } from "deepagents";
import { type Contender, type Setup, WORK, type Work } from "../job.js";
import { drive, partsOf } from "./langchain.js";

export function open(setup: Setup, work: Work): Contender {
  const parts = partsOf(setup, work);
  // Its summaries go by the model's profile.
  Object.defineProperty(parts.model, "profile", { value: { maxInputTokens: setup.window ?? 1_000_000 } });
  return drive(createDeepAgent({ ...parts, interruptOn: setup.approval ? { [WORK.name]: true } : undefined }), setup);
}
