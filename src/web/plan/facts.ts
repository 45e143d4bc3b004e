import { visible, visibleJson, visibleLines } from "../../cli/visible.js";
import { counted } from "../../counted.js";
import { isJsonObject, type Json, own } from "../../json.js";
import { stepNeeds } from "../../plan/references.js";
import type { Effect, Step } from "../../plan/schema.js";
import type { Access } from "../../run/contract.js";
import { exact } from "../text.js";

/** One thing that a person signs. */
export interface Fact {
  label: string;
  text: string;
  /** The tool that it is about. */
  tool?: string;
  look?: "argument" | "code" | "warning";
  change?: "added" | "removed";
}

export const EFFECT_WORDS: Record<Effect, string> = { none: "reads", repeatable: "writes", once: "cannot be undone" };
const ASKS: Record<Access["asks"], string> = { never: "", maybe: "may ask you first", always: "asks you first" };

export function gravestEffect(access: Access[]): Effect | undefined {
  return (["once", "repeatable", "none"] as const).find((effect) => access.some((use) => use.effect === effect));
}

const isAny = (pin: Json | undefined): boolean => isJsonObject(pin) && pin.any === true;
const choicesOf = (pin: Json): Json[] | undefined =>
  isJsonObject(pin) && Array.isArray(pin.oneOf) ? pin.oneOf : undefined;

/** The files, or else the tools, on which the step's gravest effect falls. */
export function targetOf(step: Step, access: Access[]): string {
  const gravest = gravestEffect(access);
  const targets = access.flatMap(({ tool, effect, paths, free }) => {
    if (effect !== gravest) return [];
    const given = step.tool === tool ? step.args : own(step.allow, tool);
    const files = paths.flatMap((name) => {
      const value = own(given, name);
      if (free.includes(name) || isAny(value)) return ["any file"];
      return value === undefined ? [] : (choicesOf(value) ?? [value]).flat().map(exact);
    });
    return files.length === 0 || effect === "once" ? [exact(tool)] : files;
  });
  return [...new Set(targets)].join(", ");
}

/** Everything in a step but its id and title, in full. */
export function stepFacts(step: Step, access: Access[]): Fact[] {
  const prose = (label: string, text?: string | false): Fact[] =>
    text ? [{ label, text: visibleLines(text.trim()) }] : [];
  const code = (label: string, text?: string): Fact[] => (text ? [{ label, text, look: "code" }] : []);
  const granted = [step.tool ?? [], Object.keys(step.allow ?? {}), Object.keys(step.maxCalls ?? {})].flat();
  const model = [step.tier && `the ${step.tier} tier`, step.maxTurns && `at most ${counted(step.maxTurns, "turn")}`];
  return [
    ...prose("after", stepNeeds(step).join(", ")),
    ...code("for each of", step.each && exact(step.each)),
    ...code("only when", step.when && condition(step.when)),
    ...prose("task", step.task),
    ...prose("role", step.role),
    ...prose("model", model.filter(Boolean).join(", ")),
    ...[...new Set(granted)].flatMap((tool) => toolFacts(step, tool, access)),
    ...code("output", step.output && exact(step.output)),
    ...prose("check", step.check),
    ...prose("gate", step.gate && "The check must pass before later steps start."),
  ];
}

function condition({ value, equals, notEquals }: NonNullable<Step["when"]>): string {
  const tests = [
    equals !== undefined && `is ${visibleJson(equals)}`,
    notEquals !== undefined && `is not ${visibleJson(notEquals)}`,
  ];
  return `${exact(value)} ${tests.filter(Boolean).join(" and ")}`;
}

function toolFacts(step: Step, tool: string, access: Access[]): Fact[] {
  const use = access.find((candidate) => candidate.tool === tool);
  const isCall = step.tool === tool;
  const pins = Object.entries(own(step.allow, tool) ?? {});
  const most = own(step.maxCalls, tool) ?? (!isCall && use?.effect === "once" ? 1 : undefined);
  const heading = [
    visible(tool),
    !isCall && use && EFFECT_WORDS[use.effect],
    most !== undefined && `at most ${counted(most, "call")}${step.each ? " per item" : ""}`,
    isCall && step.each && use?.effect === "once" && use.asks !== "always" && "once per item, however many",
    use && ASKS[use.asks],
  ];
  const free = new Set([...(use?.free ?? []), ...pins.filter(([, pin]) => isAny(pin)).map(([name]) => name)]);
  const argument = (label: string, text: string): Fact => ({ label, text, tool, look: "argument" });
  const pinned = ([name, pin]: [string, Json]): Fact => {
    const relation = use?.paths.includes(name) ? "matches" : isCall ? "may be" : "is";
    const choices = choicesOf(pin)?.map((choice) => visibleJson(choice));
    return argument(`${exact(name)} ${relation}${choices ? " one of" : ""}`, choices?.join(", ") ?? exact(pin));
  };
  const freeFact: Fact = {
    label: "free",
    text: `${[...free].map(exact).join(", ")}: any value, which you will not be shown`,
    tool,
    look: use?.effect === "none" ? undefined : "warning",
  };
  return [
    { label: isCall ? "calls" : "may call", text: heading.filter(Boolean).join(" · "), tool },
    ...Object.entries((isCall && step.args) || {}).map(([name, value]) => argument(exact(name), exact(value))),
    ...pins.filter(([, pin]) => !isAny(pin)).map(pinned),
    ...(free.size > 0 ? [freeFact] : []),
  ];
}

export const factKey = ({ tool, label, text }: Fact): string => JSON.stringify([tool, label, text]);

/** The facts of a changed step, with each one that is gone standing where it stood. */
export function changedFacts(before: Fact[], after: Fact[]): Fact[] {
  const [stood, stays] = [new Set(before.map(factKey)), new Set(after.map(factKey))];
  const merged: Fact[] = [];
  let next = 0;
  const passGone = (): void => {
    for (let old = before[next]; old && !stays.has(factKey(old)); old = before[++next])
      merged.push({ ...old, change: "removed" });
  };
  for (const fact of after) {
    passGone();
    if (stood.has(factKey(fact))) next++;
    merged.push(stood.has(factKey(fact)) ? fact : { ...fact, change: "added" });
  }
  passGone();
  return merged;
}
