import { readFileSync } from "node:fs";
import { defineConfig } from "countersign";

const RULES = "Use only the proposal's facts, concede what is true, and keep to 150 words.";

export default defineConfig({
  workspace: ".",
  storage: ".countersign",
  roles: {
    optimist: { instructions: `You are the optimist. Argue for what the proposal could gain. ${RULES}`, tools: [] },
    sceptic: { instructions: `You are the sceptic. Find its costs, risks and weak evidence. ${RULES}`, tools: [] },
    judge: {
      instructions: "You are the judge. Weigh evidence, not confidence. Decide, and say what would change your mind.",
      tier: "strong",
      tools: [],
    },
  },
  planner: readFileSync(new URL("plan.yaml", import.meta.url), "utf8"),
});
