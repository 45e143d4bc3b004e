import { z } from "zod";
import { defineBuiltin } from "./builtin.js";

export const calculate = defineBuiltin({
  name: "calculate",
  description:
    "Exact arithmetic, such as round(sum([1.5, 2]) / 3 ^ 2, 1). Returns the value itself: a number, or digits as text when too long for one.",
  schema: z.strictObject({ expression: z.string().min(1).max(100_000) }),
  effect: "none",
  async run({ expression }): Promise<number | string | boolean> {
    const { evaluate } = await import("./arithmetic.js");
    return evaluate(expression);
  },
});
