import { createGraph } from "countersign";
import config from "../examples/service-desk/countersign.config.js";

export const graph = createGraph({
  ...config,
  workspace: "examples/service-desk",
  storage: process.env.COUNTERSIGN_STORAGE || ".countersign/studio",
});
