import { expect, test } from "vitest";
import { echo, setup } from "../support/harness.js";

const start = (orchestrator, script) =>
  orchestrator.start({ plan: { steps: [{ id: "s", script, allow: { echo: {} } }] }, autoApprove: true });

test.each([
  ["a memory bomb", "const all = []; for (;;) try { all.push(new Array(1e6).fill(1)) } catch {}", "512 MB of memory"],
  ["a flood of calls", "for (;;) try { tools.echo({ value: 1 }) } catch {}", "more than 2000 calls"],
  ["calls without end", "for (;;) await tools.echo({ value: 1 })", "more than 2000 calls"],
  ["huge arguments", "await tools.echo({ value: 'x'.repeat(9e6) })", "over 8 MB"],
  ["a huge output", "return 'x'.repeat(4e7)", "over 32 MB"],
  ["a deep output", "let a = []; for (let n = 0; n < 100; n++) a = [a]; return a", "over 64 levels"],
])("%s fails its step", { timeout: 60_000 }, async (_name, script, error) => {
  const { orchestrator } = await setup({ tools: [echo] });
  expect((await start(orchestrator, script)).steps.s.error).toContain(error);
});

test("an endless loop and a runaway regular expression fail while other threads go on", {
  timeout: 120_000,
}, async () => {
  const { orchestrator } = await setup({ tools: [echo] });
  const endless = ["for (;;);", "/(a+)+$/.test('a'.repeat(60) + '!')"].map((script) => start(orchestrator, script));
  expect((await Promise.race([...endless, start(orchestrator, "return 1")])).steps.s.output).toBe(1);
  for (const run of await Promise.all(endless)) expect(run.steps.s.error).toContain("10 s of CPU");
});

test("a script goes through 100,000 rows", { timeout: 60_000 }, async () => {
  const { orchestrator } = await setup();
  const steps = [
    {
      id: "rows",
      script: "return Array.from({ length: 1e5 }, (_, id) => ({ id, email: (id % 99990) + '@example.test' }))",
    },
    {
      id: "twice",
      script: "return [...Map.groupBy(steps.rows, (row) => row.email).values()].filter((all) => all[1]).length",
    },
  ];
  expect((await orchestrator.start({ plan: { steps }, autoApprove: true })).steps.twice.output).toBe(10);
});
