import { readFileSync } from "node:fs";
import { createGraph } from "countersign";
import config from "../examples/analyst/countersign.config.js";

const GOAL = "Report on the fourth quarter's sales, and send the summary to my manager.";
const workspace = "examples/analyst";

export const graph = createGraph({
  ...config,
  workspace,
  storage: process.env.COUNTERSIGN_STORAGE || ".countersign/studio",
  planner: (goal) => (goal === GOAL ? readFileSync(`${workspace}/plan.yaml`, "utf8") : undefined),
});
