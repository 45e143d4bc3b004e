import { readFileSync } from "node:fs";
import { createGraph } from "countersign";

const WEATHER_GOAL = "Which month is the wettest in Seattle? Chart it and write a short report.";
const workspace = "examples/weather";

/** With no model to plan it, the example's goal gets the example's ready-made plan. */
function readyMadePlan(goal: string): string | undefined {
  return goal === WEATHER_GOAL ? readFileSync(`${workspace}/plan.yaml`, "utf8") : undefined;
}

export const graph = createGraph({
  workspace,
  storage: process.env.COUNTERSIGN_STORAGE || ".countersign/studio",
  planner: process.env.COUNTERSIGN_MODEL?.trim() ? undefined : readyMadePlan,
});
