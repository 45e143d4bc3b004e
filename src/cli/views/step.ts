import { counted } from "../../counted.js";
import { isJsonObject, type Json, type JsonObject, own } from "../../json.js";
import { readPin } from "../../plan/grants.js";
import { type Effect, type Step, toolsOf } from "../../plan/schema.js";
import type { Access } from "../../run/contract.js";
import { hang } from "../terminal/layout.js";
import { type Paint, paint } from "../terminal/paint.js";
import { visibleJson } from "../visible.js";
import { argumentLead, proseLines, valueLines, valueText, wordText } from "./value.js";

export const EFFECT_WORDS: Record<Effect, string> = { none: "reads", repeatable: "WRITES", once: "ONCE" };
export const EFFECT_PAINTS: Record<Effect, Paint> = {
  none: paint.green,
  repeatable: paint.yellow,
  once: (text) => paint.bold(paint.red(text)),
};
const ASKS: Record<Access["asks"], string> = { never: "", maybe: "may ask you first", always: "asks you first" };
const LABEL_WIDTH = 9;
const ARGUMENT_MARGIN = " ".repeat(LABEL_WIDTH);

/** One thing that a person signs. Two facts with the same key say the same. */
export interface Fact {
  key: string;
  lines: string[];
}

export function strongestEffect(access: Access[]): Effect | undefined {
  return (["once", "repeatable", "none"] as const).find((effect) => access.some((use) => use.effect === effect));
}

/** The step's gravest effect, and the files or tools that it falls on. The facts below it give the rest. */
export function effectCells(step: Step, access: Access[]): [effect: string, target: string] {
  const effect = strongestEffect(access);
  if (effect === undefined) return [toolsOf(step).length > 0 ? "" : paint.dim("thinks"), ""];
  const targets = access.filter((use) => use.effect === effect).map((use) => targetOf(step, use));
  return [EFFECT_PAINTS[effect](EFFECT_WORDS[effect]), [...new Set(targets)].join(", ")];
}

function targetOf(step: Step, use: Access): string {
  const given = (step.tool === use.tool ? step.args : own(step.allow, use.tool)) ?? {};
  const files = use.paths.flatMap((name) => {
    const value = own(given, name);
    if (use.free.includes(name)) return ["any file"];
    if (value === undefined) return [];
    if (isAny(value)) return ["any file"];
    return (isJsonObject(value) ? Object.values(value) : [value]).flat().map(wordText);
  });
  const tool = wordText(use.tool);
  if (files.length === 0) return tool;
  return `${use.effect === "once" ? `${tool} ` : ""}${[...new Set(files)].join(", ")}`;
}

export function label(name: string): string {
  return paint.dim(name.padEnd(LABEL_WIDTH));
}

export function fact(lines: string[], scope = ""): Fact {
  return { key: `${scope}\n${lines.join("\n")}`, lines };
}

/** Everything in a step but its id, title and needs, in full. */
export function stepFacts(step: Step, access: Access[], width: number): Fact[] {
  const prose = (name: string, text?: string): Fact[] =>
    text === undefined ? [] : [fact(proseLines(label(name), text, width))];
  const line = (name: string, text?: string | false): Fact[] => (text ? [fact(hang(label(name), text, width))] : []);
  const tools = new Set([...toolsOf(step), ...Object.keys(step.allow ?? {}), ...Object.keys(step.maxCalls ?? {})]);
  const model = [step.tier && `the ${step.tier} tier`, step.maxTurns && `at most ${counted(step.maxTurns, "turn")}`];
  return [
    ...(Array.isArray(step.each) ? line("each", spacedJson(step.each)) : prose("each", step.each)),
    ...line("when", step.when && conditionText(step.when)),
    ...prose("task", step.task),
    ...prose("role", step.role),
    ...line("model", model.filter(Boolean).join(", ")),
    ...[...tools].flatMap((tool) => toolFacts(step, tool, access, width)),
    ...line("output", step.output && spacedJson(step.output)),
    ...prose("check", step.check),
    ...line("gate", step.gate && "the check must pass before later steps start"),
  ];
}

function conditionText({ value, equals, notEquals }: NonNullable<Step["when"]>): string {
  const tests = [
    ...(equals === undefined ? [] : [`is ${visibleJson(equals)}`]),
    ...(notEquals === undefined ? [] : [`is not ${visibleJson(notEquals)}`]),
  ];
  return `${wordText(value)} ${tests.join(" and ")}`;
}

function toolFacts(step: Step, tool: string, access: Access[], width: number): Fact[] {
  const use = access.find((candidate) => candidate.tool === tool);
  const isCall = step.tool === tool;
  const pins = own(step.allow, tool) ?? {};
  const most = own(step.maxCalls, tool) ?? (!isCall && use?.effect === "once" ? 1 : undefined);
  const notes = [
    !isCall && use && EFFECT_PAINTS[use.effect](EFFECT_WORDS[use.effect]),
    most !== undefined && `at most ${counted(most, "call")}${step.each ? " per item" : ""}`,
    isCall && step.each && use?.effect === "once" && use.asks !== "always" && "once per item, however many",
    use && ASKS[use.asks],
  ];
  const heading = [paint.bold(wordText(tool)), ...notes.filter(Boolean)].join(paint.dim(" · "));
  const free = [...new Set([...(use?.free ?? []), ...Object.keys(pins).filter((name) => isAny(pins[name]))])];
  const freeText = `${free.map(wordText).join(", ")}: any value, which you will not be shown`;
  const tone = use?.effect === "none" ? paint.dim : paint.yellow;
  const args = Object.entries((isCall && step.args) || {});
  return [
    hang(label(isCall ? "call" : "may call"), heading, width),
    ...args.map(([name, value]) => valueLines(argumentLead(ARGUMENT_MARGIN, name), value, width)),
    ...pinLines(pins, use?.paths ?? [], isCall, width),
    ...(free.length > 0 ? [hang(label("  free"), tone(freeText), width)] : []),
  ].map((lines) => fact(lines, tool));
}

function isAny(pin: Json | undefined): boolean {
  return pin !== undefined && readPin(pin) === "any";
}

function pinLines(pins: JsonObject, paths: string[], isCall: boolean, width: number): string[][] {
  return Object.entries(pins)
    .filter(([, pin]) => !isAny(pin))
    .map(([name, pin]) => {
      const relation = paths.includes(name) ? "matches" : isCall ? "may be" : "is";
      if (isJsonObject(pin) && Array.isArray(pin.oneOf)) {
        return hang(
          argumentLead(ARGUMENT_MARGIN, name, `${relation} one of`),
          pin.oneOf.map(wordText).join(", "),
          width,
        );
      }
      if (relation === "is") return valueLines(argumentLead(ARGUMENT_MARGIN, name), pin, width);
      return hang(argumentLead(ARGUMENT_MARGIN, name, relation), valueText(pin), width);
    });
}

/** JSON on one line, with spaces at which it can wrap. */
function spacedJson(value: Json): string {
  return visibleJson(value, 1).replace(/(,?)\n */g, (_, comma: string) => (comma ? ", " : ""));
}
