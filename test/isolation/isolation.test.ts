import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { strToU8, unzipSync, zipSync } from "fflate";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { calculate } from "../../src/tools/builtin/calculate.js";
import { listFiles } from "../../src/tools/builtin/list-files.js";
import { queryTable } from "../../src/tools/builtin/query-table.js";
import { toXlsx } from "../../src/tools/builtin/table-formats.js";
import { isTransient } from "../../src/tools/failures.js";
import { workspaceWith } from "../support/builtin-context.js";

/** One call of one function, within which DuckDB never looks for an interrupt. */
const ENDLESS = { path: "a.csv", sql: "select levenshtein(repeat('a', 2000000), repeat('b', 2000000))" };
const TABLE = { "a.csv": "a,b\n1,2\n" };
const PATIENT = { timeout: 120_000, interval: 50 };

/** Calls built-ins as one user, until `stop` is called or the test ends. */
function userOf(userId, contents = TABLE) {
  const { files } = workspaceWith(contents);
  const controller = new AbortController();
  const stop = () => controller.abort(new Error("Stopped by the test."));
  onTestFinished(stop);
  return { stop, call: (tool, args) => tool.run(args, { files, userId, signal: controller.signal }) };
}

function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** A process that has ended has no command line, even before it is reaped. */
const isTaskProcess = (pid) => readProc(pid, "cmdline").includes("isolation/child");
const tasksOf = (pid) => readProc(pid, `task/${pid}/children`).split(" ").filter(isTaskProcess);
const cpuTicks = (pid) => Number(readProc(pid, "stat").split(" ")[13]);

/** Waits for a child of `parent` to have loaded DuckDB and then computed for half a second. */
async function busyTaskOf(parent) {
  const first = new Map();
  const isBusy = (pid) => {
    if (!readProc(pid, "maps").includes("duckdb")) return false;
    if (!first.has(pid)) first.set(pid, cpuTicks(pid));
    return cpuTicks(pid) - first.get(pid) > 50;
  };
  return vi.waitUntil(() => tasksOf(parent).find(isBusy), PATIENT);
}

describe.runIf(process.platform === "linux")("a task's process", () => {
  test("serves many small calls, even when they come at once", async () => {
    const { call } = userOf("ann");
    await call(calculate, { expression: "1 + 1" });
    const before = tasksOf(process.pid);
    const sums = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => call(calculate, { expression: `${n} + 1` })));
    expect(sums).toEqual([2, 3, 4, 5, 6, 7]);
    expect(before).not.toEqual([]);
    expect(tasksOf(process.pid)).toEqual(before);
  });

  test("is killed when its call is stopped", async () => {
    const { call, stop } = userOf("ann");
    const query = call(queryTable, ENDLESS);
    const pid = await busyTaskOf(process.pid);
    stop();
    await expect(query).rejects.toThrow("Stopped by the test.");
    await vi.waitUntil(() => !isTaskProcess(pid), PATIENT);
  });

  test("that is killed from outside fails its call as one to try again", async () => {
    const { call } = userOf("ann");
    const failure = call(queryTable, ENDLESS).catch((error) => error);
    process.kill(Number(await busyTaskOf(process.pid)), "SIGKILL");
    expect((await failure).message).toContain("ended with SIGKILL");
    expect(isTransient(await failure)).toBe(true);
  });

  test.each(["SIGKILL", "SIGTERM", "SIGINT"])("does not outlive a command that gets %s", async (signal) => {
    const { root } = workspaceWith(TABLE);
    writeFileSync(join(root, "p.json"), JSON.stringify({ steps: [{ id: "q", tool: "query_table", args: ENDLESS }] }));
    const args = [resolve("dist/cli/main.js"), "run", "--plan", "p.json", "--yes", "--json"];
    const command = spawn(process.execPath, args, { cwd: root, stdio: "ignore" });
    onTestFinished(() => command.kill("SIGKILL"));
    const pid = await busyTaskOf(command.pid);
    command.kill(signal);
    await vi.waitUntil(() => command.exitCode !== null || command.signalCode !== null, PATIENT);
    await expect.poll(() => isTaskProcess(pid), PATIENT).toBe(false);
  });

  test("sleeps between tasks, and still does not outlive a program that is killed", async () => {
    const source = `import { createOrchestrator } from "countersign";
      const orchestrator = await createOrchestrator({ storage: ":memory:" });
      await orchestrator.start({ plan: { steps: [{ id: "s", tool: "calculate", args: { expression: "1" } }] }, autoApprove: true });
      console.log("done");
      process.stdin.resume();`;
    const program = spawn(process.execPath, ["--input-type=module", "-e", source]);
    onTestFinished(() => program.kill("SIGKILL"));
    await once(program.stdout, "data");
    const [pid] = tasksOf(program.pid);
    const switches = () =>
      readdirSync(`/proc/${pid}/task`).map((id) => readProc(pid, `task/${id}/status`).match(/ctxt.*/g));
    await vi.waitFor(async () => {
      const before = switches();
      await sleep(300);
      expect(switches()).toEqual(before);
    }, 20_000);
    program.kill("SIGKILL");
    await expect.poll(() => isTaskProcess(pid), PATIENT).toBe(false);
  });
});

test("one user's endless queries leave room for another's, and those still waiting can be stopped", async () => {
  const ann = userOf("ann");
  const queries = Promise.allSettled(Array.from({ length: 20 }, () => ann.call(queryTable, ENDLESS)));
  const answer = await userOf("bob").call(queryTable, { path: "a.csv", sql: "select b from data" });
  expect(answer.rows).toEqual([{ b: 2 }]);
  ann.stop();
  expect(new Set((await queries).map(({ reason }) => reason.message))).toEqual(new Set(["Stopped by the test."]));
});

test("a call that would fill the memory fails, and the next call works", async () => {
  const { call } = userOf("ann");
  // DuckDB's own limit does not count the text that a function builds.
  const sql = "select length(repeat(repeat('x', 1000000), 3000 + a)) from data";
  await expect(call(queryTable, { path: "a.csv", sql })).rejects.toThrow("more than the 2 GB of memory allowed");
  expect((await call(listFiles, { glob: "*.{csv,tsv}" })).files).toEqual([{ path: "a.csv", bytes: 8 }]);
});

test("a small workbook with a stray cell far from its table is refused, saying where the sheet ends", async () => {
  const parts = unzipSync(await toXlsx(["a", "b"], [[1, 2]]));
  const sheet = "xl/worksheets/sheet1.xml";
  const stray = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>';
  parts[sheet] = strToU8(Buffer.from(parts[sheet]).toString().replace("</sheetData>", stray));
  const { call } = userOf("ann", { "a.xlsx": zipSync(parts) });
  await expect(call(queryTable, { path: "a.xlsx" })).rejects.toThrow("reaches row 1048576 and column XFD");
});

test("a small workbook that declares a huge content is refused before it is unpacked", async () => {
  const zip = Buffer.from(zipSync({ "xl/workbook.xml": randomBytes(1e6) }));
  const unpackedSizeAt = zip.lastIndexOf("PK\x01\x02") + 24;
  zip.writeUInt32LE(6e8, unpackedSizeAt);
  const { call } = userOf("ann", { "a.xlsx": zip });
  await expect(call(queryTable, { path: "a.xlsx" })).rejects.toThrow("unpacks to more than 500 MB");
});
