import { createGraph } from "countersign";
import config from "../examples/assistant/countersign.config.js";

export const graph = createGraph({
  ...config,
  workspace: "examples/assistant",
  storage: process.env.COUNTERSIGN_STORAGE || ".countersign/studio",
});
