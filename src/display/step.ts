// What a person is shown of a step before approving it. The terminal and the page only lay these facts out.
import { counted } from "../counted.js";
import type { Json } from "../json.js";
import type { Access } from "../plan/grants/access.js";
import { stepNeeds } from "../plan/references.js";
import type { Step } from "../plan/schema.js";
import { type ToolTerms, toolTerms } from "./tool-terms.js";
import { visibleJson, wordText } from "./visible.js";

/**
 * One labelled value of a step. `label` fits the terminal's margin of 8 columns, and the page prefers `longLabel`.
 * `text`, `value` and `terms` are as the plan's author wrote them, so a view must escape them.
 */
export type StepFact = { label: string; longLabel?: string } & (
  | { kind: "prose"; text: string }
  | { kind: "code"; text: string }
  | { kind: "value"; value: Json }
  | { kind: "condition"; value: Json; comparison: string }
  | { kind: "tool"; terms: ToolTerms }
);

/** How a field is shown: a function that gives its facts, or the other place in which it appears. */
type FieldDisplay = ((step: Step, access: Access[]) => StepFact[]) | "in the step's heading" | "in the tool's facts";

/**
 * How each field of a step is shown, in order of appearance. A field added to `stepSchema` does not compile until it
 * has a row here, so that the list of steps leaves nothing out. A preview leads with the calls, and shows that list
 * on request.
 */
const FIELD_DISPLAY: Record<keyof Step, FieldDisplay> = {
  id: "in the step's heading",
  title: ({ title }) => prose("title", title),
  needs: (step) => prose("after", stepNeeds(step).join(", ")),
  each: ({ each }) => (each ? [{ kind: "value", label: "each", longLabel: "for each of", value: each }] : []),
  follows: ({ follows }) => prose("follows", follows && `${follows}: once for each of its items that succeeds`),
  when: ({ when }) => (when ? [condition(when)] : []),
  task: ({ task }) => prose("task", task),
  wait: ({ wait }) => prose("wait", wait && waitText(wait)),
  // JavaScript also ends a line, and so a comment, at these characters.
  script: ({ script }) =>
    script ? [{ kind: "code", label: "script", text: script.replace(/\r\n?|[\u2028\u2029]/g, "\n") }] : [],
  inputs: ({ inputs = {} }) =>
    Object.entries(inputs).flatMap(([name, value]) => prose("input", `${wordText(name)} = ${visibleJson(value)}`)),
  role: ({ role }) => prose("role", role),
  tier: ({ tier }) => prose("model", tier && `the ${tier} tier`),
  maxTurns: ({ maxTurns }) => (maxTurns ? prose("limit", `at most ${counted(maxTurns, "turn")}`) : []),
  tool: (step, access) => toolTerms(step, access).map(toolFact),
  args: "in the tool's facts",
  allow: "in the tool's facts",
  maxCalls: "in the tool's facts",
  output: ({ output }) => (output ? [{ kind: "value", label: "output", value: output }] : []),
  check: ({ check }) => prose("check", check),
  gate: ({ gate }) => (gate ? prose("gate", "the check must pass before later steps start") : []),
};

/** Lists a step's facts in full. `shownElsewhere` names the fields that the view has already put in its heading. */
export function stepFacts(step: Step, access: Access[], shownElsewhere: ("title" | "needs")[] = []): StepFact[] {
  return Object.entries(FIELD_DISPLAY).flatMap(([field, display]) =>
    typeof display === "string" || shownElsewhere.some((shown) => shown === field) ? [] : display(step, access),
  );
}

export function waitText(wait: NonNullable<Step["wait"]>): string {
  return wait.for === undefined ? `until ${wait.until}` : `for ${wait.for}`;
}

function prose(label: string, text: string | undefined): StepFact[] {
  return text ? [{ kind: "prose", label, text }] : [];
}

function condition({ value, equals, notEquals }: NonNullable<Step["when"]>): StepFact {
  const comparisons = [
    ...(equals === undefined ? [] : [`is ${visibleJson(equals)}`]),
    ...(notEquals === undefined ? [] : [`is not ${visibleJson(notEquals)}`]),
  ];
  return { kind: "condition", label: "when", longLabel: "only when", value, comparison: comparisons.join(" and ") };
}

function toolFact(terms: ToolTerms): StepFact {
  return { kind: "tool", terms, ...(terms.isCall ? { label: "call", longLabel: "calls" } : { label: "may call" }) };
}
