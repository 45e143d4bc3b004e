import { z } from "zod";
import { defineBuiltin } from "./builtin.js";
import { MARKS, readChart } from "./chart-data.js";

const MAX_ROWS = 20_000;

export const writeChart = defineBuiltin({
  name: "write_chart",
  description:
    "Draw rows as an SVG chart. x, y and color name fields; y holds numbers. Categories keep the rows' order. Returns {path, bytes}.",
  schema: z.strictObject({
    path: z.string().regex(/\.svg$/i, "a chart is SVG, so end the path with .svg"),
    rows: z
      .array(z.record(z.string(), z.unknown()))
      .min(1, "there are no rows to draw")
      .max(MAX_ROWS, `a chart takes at most ${MAX_ROWS} rows, so aggregate them first`),
    mark: z.enum(MARKS),
    x: z.string(),
    y: z.string(),
    color: z.string().optional().describe("Splits the rows into series."),
    title: z.string().max(300).optional(),
  }),
  effect: "repeatable",
  paths: ["path"],
  async run({ path, ...request }, { write, signal }): Promise<{ path: string; bytes: number }> {
    const { chartSpec } = await import("./chart-spec.js");
    const spec = chartSpec(readChart(request));
    const [vega, { compile }] = await Promise.all([import("vega"), import("vega-lite")]);
    // Vega logs a failure and carries on, which would leave an empty chart.
    const failures: unknown[] = [];
    const logger = vega.logger(vega.Error, undefined, (_method, _level, details) => failures.push(...details));
    const view = new vega.View(vega.parse(compile(spec, { logger }).spec), { renderer: "none", logger });
    const svg = await view.toSVG().finally(() => view.finalize());
    if (failures.length > 0) throw new Error(`The chart could not be drawn: ${String(failures[0])}`);
    signal.throwIfAborted();
    return write(path, `${svg}\n`);
  },
});
