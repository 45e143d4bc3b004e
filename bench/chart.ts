import { writeFileSync } from "node:fs";
import { parse, View } from "vega";
import { compile } from "vega-lite";
import type { Cost } from "./measures/turns.js";
import { CONTENDERS } from "./process.js";
import { figure } from "./report.js";

const PANELS: [keyof Cost, string][] = [
  ["msPerTurn", "Own time per turn, ms"],
  ["diskMb", "Disk, MB"],
  ["sentMb", "Sent to the model, MB"],
];

export async function saveChart(file: string, rows: ({ name: string } & Cost)[]): Promise<void> {
  const { spec } = compile({
    title: { text: "200 turns with 2 KB results, in an 8K window", subtitle: "Scripted model. Less is better." },
    padding: 16,
    config: { view: { stroke: null }, title: { anchor: "start", offset: 10 }, font: "sans-serif" },
    hconcat: PANELS.map(([key, title], at) => ({
      title: { text: title, fontWeight: "normal", fontSize: 12, frame: "group" },
      width: 150,
      height: { step: 24 },
      data: { values: rows.map((row) => ({ name: row.name, value: row[key], label: figure(row[key]) })) },
      encoding: {
        x: { field: "value", type: "quantitative", axis: null },
        y: {
          field: "name",
          type: "nominal",
          sort: null,
          axis:
            at === 0
              ? { title: null, ticks: false, domain: false, labelFontSize: 12, labelPadding: 8, labelLimit: 0 }
              : null,
        },
      },
      layer: [
        { mark: { type: "bar", color: { expr: `datum.name == "${CONTENDERS.countersign}" ? "#2f54c9" : "#b4bac6"` } } },
        { mark: { type: "text", align: "left", dx: 4, fontSize: 12 }, encoding: { text: { field: "label" } } },
      ],
    })),
  });
  writeFileSync(file, await new View(parse(spec), { renderer: "none" }).toSVG());
}
