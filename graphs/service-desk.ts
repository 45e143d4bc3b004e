import config from "../examples/service-desk/countersign.config.js";
import { createGraph } from "../src/index.js";

export const graph = createGraph({
  ...config,
  workspace: "examples/service-desk",
  storage: process.env.COUNTERSIGN_STORAGE || ".countersign/studio",
});
