import { createGraph } from "countersign";
import config from "../examples/notes/countersign.config.js";

export const graph = createGraph({
  ...config,
  workspace: "examples/notes",
  storage: process.env.COUNTERSIGN_STORAGE || ".countersign/studio",
});
