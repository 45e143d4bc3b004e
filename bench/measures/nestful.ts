import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { createOrchestrator, defineTool } from "../../dist/index.js";
import { newFolder } from "../process.js";
import { printTable } from "../report.js";
import type { Bench } from "./measure.js";

interface Spec {
  name: string;
  description: string;
  output_parameters: Record<string, unknown>;
}

interface Sample {
  input: string;
  /** The last is not a call: it names the results that answer the request. */
  output: { name: string; arguments: Record<string, string> }[];
}

const REFERENCE = /\$(var\d+)(?:\.([^$]+))?\$/g;

const nameOf = (name: string): string => name.replace(".", "_");
const mapValues = <Value>(fields: Record<string, Value>, change: (value: Value, key: string) => string) =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value, key)]));

/** Runs each gold call graph as a plan. Every field of every result is unique, so a wrong reference shows. */
export async function nestful({ data }: Bench): Promise<void> {
  if (!data) return;
  const read = (name: string): string => readFileSync(join(data, `nestful-sgd-${name}.json`), "utf8");
  const specs: Spec[] = JSON.parse(read("spec"));
  const samples: Sample[] = JSON.parse(read("data"));
  let serial = 0;
  const tools = specs.map(({ name, description, output_parameters }) =>
    defineTool({
      name: nameOf(name),
      description,
      schema: z.looseObject({}),
      effect: "none",
      run: (received) => ({ ...mapValues(output_parameters, (_, key) => `${key} ${serial++}`), received }),
    }),
  );
  const orchestrator = await createOrchestrator({ tools, workspace: newFolder(), storage: ":memory:" });
  const totals = { plans: 0, calls: 0, references: 0 };
  for (const { input, output } of samples) {
    // References count the calls from 1. The labels cannot be used, since two samples give one label twice.
    const calls = output.slice(0, -1).map((call, at) => ({ ...call, label: `var${at + 1}` }));
    const translate = (text: string): string => text.replace(REFERENCE, (whole) => `{{${whole.slice(1, -1)}}}`);
    const steps = calls.map(({ name, label, arguments: args }) => ({
      id: label,
      tool: nameOf(name),
      args: mapValues(args, translate),
    }));
    const wanted = Object.values(output.at(-1)?.arguments ?? {}).join("\n");
    const answer = translate(wanted);
    try {
      const run = await orchestrator.start({ plan: { goal: input, steps, answer }, autoApprove: true });
      if (run.status !== "done") throw new Error(run.error?.message);
      const field = (id: string, key: string): unknown => Object(run.steps[id]?.output)[key];
      for (const { label, arguments: args } of calls) {
        const expected = mapValues(args, (text) => text.replace(REFERENCE, (_, id, key) => String(field(id, key))));
        if (!isDeepStrictEqual(field(label, "received"), expected)) throw new Error(`${label} got other arguments.`);
      }
      const resolved = (_: string, id: string, key?: string): string =>
        key ? String(field(id, key)) : JSON.stringify(run.steps[id]?.output);
      if (run.answer !== wanted.replace(REFERENCE, resolved)) throw new Error("The answer holds other values.");
      totals.plans++;
      totals.calls += calls.length;
      totals.references += JSON.stringify(output).match(REFERENCE)?.length ?? 0;
    } catch (error) {
      console.error(`${input}\n  ${error}`);
    }
  }
  await orchestrator.close();
  printTable(
    ["NESTFUL", "Plans done", "Calls", "References resolved"],
    [["Countersign", `${totals.plans} of ${samples.length}`, totals.calls, totals.references]],
  );
}
