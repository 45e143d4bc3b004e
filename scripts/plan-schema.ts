import { z } from "zod";
import { planSchema, stepSchema } from "../src/plan/schema.js";

// Prints plan.schema.json. `npm run schema` saves it.
const step = stepSchema.meta({
  oneOf: [{ required: ["tool"] }, { required: ["task"] }],
  dependencies: { args: ["tool"], role: ["task"], tier: ["task"], maxTurns: ["task"], output: ["task"] },
});

const file = planSchema
  .extend({
    steps: z.array(step).describe("The work. A step starts when the steps that it needs have finished."),
    $schema: z.string().optional().describe("Where an editor finds this schema."),
    revision: z.number().optional().describe("Set in a plan taken from a run, and ignored."),
  })
  .meta({ title: "Countersign plan" });

console.log(JSON.stringify(z.toJSONSchema(file, { target: "draft-7" }), null, 2));
