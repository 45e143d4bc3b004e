// Where the peers are not installed in `bench`, as in CI, `createAgent` runs on the project's older OpenAI client.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/harness.js";
import { call, plan, startModelServer } from "../support/model-server.js";
import { SOLUTIONS } from "./solutions.js";

async function bench(script) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const out = tempFolder({});
  return {
    server,
    run: (contender, only) =>
      execa("node", ["--import", "tsx", "bench/goals.ts", "--out", out, "--contender", contender, "--only", only], {
        env: server.env,
        reject: false,
      }),
    result: (contender, id) => JSON.parse(readFileSync(join(out, "tuning", contender, `${id}.json`), "utf8")),
  };
}

test("keeps each result with its transcript, and goes on after an outage with the task that it cut short", async () => {
  let isDown = true;
  const { server, run, result } = await bench({
    planner: ({ text }) => {
      if (text.includes("Goal: Order A-101")) return isDown ? { status: 503 } : plan([], "Refunded.");
      return plan(SOLUTIONS["cancel-order"].steps);
    },
  });
  const first = await run("countersign", "cancel-order,refund-in-full");
  expect([first.exitCode, first.stderr]).toEqual([2, expect.stringContaining("Run again to go on")]);
  const kept = result("countersign", "cancel-order");
  expect(kept).toMatchObject({ passed: true, asks: 1, uncountedCalls: 0 });
  expect(kept.transcript[0].request).toEqual(server.requests[0].body);
  expect(JSON.stringify(kept.transcript[0].reply)).toContain("A-105");

  isDown = false;
  const second = await run("countersign", "cancel-order,refund-in-full");
  expect(second.stderr).toMatch(/^1\/1 countersign refund-in-full: NOT MET/m);
  expect(second.stdout).toContain("| Goals met: all | 1/2 (50%) | - |");
  expect(second.stdout).toContain("| Done, but wrong | 1 | - |");
});

test("judges createAgent by the same checks and limits", async () => {
  const TURNS = {
    "Order A-101": [call("get_order", { id: "A-101" }), call("refund_order", { id: "A-101", amount: 64.5 }), "Done."],
    "cancel order A-105": [call("cancel_order", { id: "A-105" }), call("cancel_order", { id: "A-105" }), "Done."],
    "How many units": [call("query_table", { path: "sales.csv", sql: "select sum(units) from data" })],
    "settings.ini": [
      call("edit_file", { path: 1 }),
      call("edit_file", { path: "settings.ini", old: "8080", new: "9191" }),
      "Done.",
    ],
    "VPN ticket": [call("ask_user", { question: "Which one?" })],
  };
  const { run, result } = await bench({
    other: ({ text, turn }) => {
      const [, turns] = Object.entries(TURNS).find(([words]) => text.includes(words));
      return turns[turn] ?? turns.at(-1);
    },
  });
  const { stdout } = await run("createAgent", "refund-in-full,cancel-order,total-units,change-port,who-has-vpn");
  const of = (id) => result("createAgent", id);
  expect(of("refund-in-full")).toMatchObject({ passed: true, calls: 3, asks: 1, uncountedCalls: 0 });
  expect(of("change-port").passed).toBe(true);
  expect(of("change-port").transcript[1].request.messages.at(-1).content).toMatch(
    /^(?!.*node_modules).*required property/s,
  );
  expect(of("cancel-order")).toMatchObject({
    status: "done",
    faults: ['cancellations should not hold {"id":"A-105"}'],
  });
  expect(of("who-has-vpn")).toMatchObject({ status: "waiting", asks: 1, calls: 1 });
  expect(of("total-units")).toMatchObject({ status: "stopped", calls: 6 });
  expect(of("total-units").transcript[1].request.messages.at(-1).content).toContain("179");
  expect(stdout).toContain("| Done, but wrong | - | 1 |");
});
