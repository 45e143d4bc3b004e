import { isDeepStrictEqual } from "node:util";
import type { Run, Step } from "../../src/index.js";
import type { OutsideCall } from "./processes.js";

export const ELEMENTS = ["item-0", "item-1", "item-2", "item-3"];
const EFFECTS = ["left", "right", "agent", ...ELEMENTS];

export const STEPS: Step[] = [
  { id: "left", tool: "send", args: { name: "left" } },
  { id: "right", tool: "send", args: { name: "right" } },
  { id: "read", tool: "look", args: { name: "read" } },
  { id: "agent", task: "Send it, and give the receipt.", allow: { send: { name: "agent" } } },
  { id: "list", tool: "echo", args: { value: ELEMENTS }, needs: ["left", "right", "read", "agent"] },
  { id: "each", tool: "send", each: "{{list}}", args: { name: "{{item}}" }, needs: ["list"] },
];

/** Different for each thread and call, so that a result in the wrong place shows. */
export function receipt(threadId: string, name: string) {
  return `receipt/${threadId}/${name}`;
}

/** Judges a thread that should have finished by the effects that the outside world saw. */
export function audit(threadId: string, run: Run | undefined, effects: OutsideCall[]) {
  const times = (name: string) => effects.filter((one) => one.threadId === threadId && one.name === name).length;
  const expected = {
    ...Object.fromEntries(["left", "right", "read", "agent"].map((id) => [id, receipt(threadId, id)])),
    each: ELEMENTS.map((name) => receipt(threadId, name)),
  };
  const done = run?.status === "done";
  return {
    repeated: EFFECTS.filter((name) => times(name) > 1).map((name) => `${threadId}: ${name}`),
    lost:
      done && EFFECTS.every(times)
        ? []
        : [
            `${threadId}: ${run?.status} ${run?.error?.message ?? ""} missing [${EFFECTS.filter((name) => !times(name))}]`,
          ],
    misplaced: Object.entries(expected)
      .filter(([id, output]) => done && !isDeepStrictEqual(run.steps[id]?.output, output))
      .map(([id]) => `${threadId}: ${id} has ${JSON.stringify(run?.steps[id]?.output)}`),
  };
}
