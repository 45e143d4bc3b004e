import { createGraph } from "countersign";
import config from "../examples/panel/countersign.config.js";

export const graph = createGraph({
  ...config,
  workspace: "examples/panel",
  storage: process.env.COUNTERSIGN_STORAGE || ".countersign/studio",
});
