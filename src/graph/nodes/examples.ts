// Worked examples for models with no function calling. docs/evaluation.md says how to measure a change to them.
import type { JsonObject } from "../../json.js";
import type { Example } from "../../models/model.js";

/** Said last, since a small model answers the goal itself when that is the last thing it reads. */
export const CLOSING = "When you know enough, hand in the plan by calling submit_plan.";

interface Job {
  files: string[];
  goal: string;
  thought: string;
  calls: { tool: string; args: JsonObject }[];
  answer?: string;
}

const SUM: Job = {
  files: ["rides.csv"],
  goal: "How far did I ride in all?",
  thought: "A query can add up the column km.",
  calls: [{ tool: "query_table", args: { path: "rides.csv", sql: "select sum(km) as km from data" } }],
};

const CHAIN: Job = {
  files: ["rides.csv"],
  goal: "Put the rides over 50 km in long.csv.",
  thought: "A query finds them, and a second step saves its rows.",
  calls: [
    { tool: "query_table", args: { path: "rides.csv", sql: "select * from data where km > 50" } },
    { tool: "write_table", args: { path: "long.csv", rows: "{{s1.rows}}" } },
  ],
};

const BEYOND: Job = {
  files: [],
  goal: "Book a taxi for noon.",
  thought: "No tool can do that.",
  calls: [],
  answer: "I cannot book a taxi, since I have no tool for it.",
};

const WRITE: Job = {
  files: [],
  goal: `Save "Back at five" as sign.txt.`,
  thought: "One write does it.",
  calls: [{ tool: "write_file", args: { path: "sign.txt", content: "Back at five" } }],
};

const READ: Job = {
  files: ["lease.md"],
  goal: "When does the lease end?",
  thought: "The file will say.",
  calls: [{ tool: "read_file", args: { path: "lease.md" } }],
};

const ARITHMETIC: Job = {
  files: [],
  goal: "Share 918 among 27 people.",
  thought: "That is arithmetic.",
  calls: [{ tool: "calculate", args: { expression: "918 / 27" } }],
};

export function planExamples(tools: ReadonlyMap<string, unknown>): Example[] {
  return [SUM, CHAIN, BEYOND, WRITE, READ, ARITHMETIC]
    .filter(({ calls }) => calls.every(({ tool }) => tools.has(tool)))
    .map(({ files, goal, thought, calls, answer }) => ({
      asked: `At the top of the workspace: ${JSON.stringify(files)}\n\nGoal: ${goal}\n\n${CLOSING}`,
      thought,
      args: { steps: calls.map((call, at) => ({ id: `s${at + 1}`, ...call })), ...(answer ? { answer } : {}) },
    }));
}

/** A plan of only the job's first call, as the reviewer sees it. */
function shown({ goal, calls }: Job, result: string): string {
  return `Goal: ${goal}\n\n## s1: done\n${JSON.stringify(calls[0])}\nThe tool returned: ${result}`;
}

export const REVIEW_EXAMPLES: Example[] = [
  {
    asked: shown(CHAIN, `{"rows":[{"km":64}]}`),
    thought: "No step wrote long.csv, which the goal asks for.",
    args: { verdict: "revise", feedback: "long.csv was not written. Add a step that saves the rows." },
  },
  {
    asked: shown(WRITE, `{"path":"sign.txt","bytes":12}`),
    thought: "The file was written as asked.",
    args: { verdict: "pass", answer: "I wrote sign.txt." },
  },
  {
    asked: shown(SUM, `{"rows":[{"km":318}]}`),
    thought: "The result gives the total.",
    args: { verdict: "pass", answer: "You rode 318 km." },
  },
];
