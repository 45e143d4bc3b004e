import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { MAIL_CONFIG, MAIN, offeredCommands, project } from "../support/cli.js";
import { call, pass, plan, revise, startModelServer } from "../support/model-server.js";

const NOTE = `goal: Leave a note
inputs: { text: { default: hello } }
steps:
  - id: note
    title: Write the note
    tool: write_file
    args: { path: out/note.txt, content: "{{inputs.text}}" }
answer: Wrote {{note.path}}.
`;
const RUN = ["run", "--plan", "plan.yaml"];
const withTools = (steps: object[]) =>
  project({ "countersign.config.mjs": MAIL_CONFIG, "plan.yaml": JSON.stringify({ steps }) });

describe("with no terminal", () => {
  test("no command is offered for a thread that the config keeps in memory", async () => {
    const here = project({ "plan.yaml": NOTE, "countersign.config.mjs": `export default { storage: ":memory:" };` });
    const { status, stderr } = await here.run(RUN);
    expect([status, offeredCommands(stderr)]).toEqual([3, []]);
    expect(stderr).toContain("cannot be resumed");
  });

  test("nothing is remembered for a user id that no run could have", async () => {
    const { status, value } = await project().json(["memory", "add", "Likes tea", "--user", "a\nb"]);
    expect([status, value.error.code]).toEqual([2, "invalid_input"]);
  });

  test("a plan is shown and saved, and the printed command runs it", async () => {
    const here = project({ "plan.yaml": NOTE, "my work/.keep": "" });
    const first = await here.run([...RUN, "--workspace", "my work", "--storage", "Ann's state", "--user", "ann"]);
    expect(first).toMatchObject({ status: 3, stdout: "" });
    expect(first.stderr).toMatch(/note +Write the note +WRITES +out\/note.txt/);
    expect(here.has("my work/out/note.txt")).toBe(false);

    const [command] = offeredCommands(first.stderr);
    expect(command).toContain("--approve --request");
    expect(await here.shell(command)).toMatchObject({ status: 0, stdout: "Wrote out/note.txt.\n" });
    expect(here.read("my work/out/note.txt")).toBe("hello");
    expect((await here.shell(command)).status).toBe(2);
  });

  test("the printed command uses the bare name when that is on the PATH", async () => {
    const here = project({ "plan.yaml": NOTE, "bin/.keep": "" });
    symlinkSync(MAIN, join(here.dir, "bin/countersign"));
    const { stderr } = await here.run([...RUN, "--thread", "t"], {
      PATH: `${here.dir}/bin${delimiter}${process.env.PATH}`,
    });
    expect(offeredCommands(stderr)[0]).toMatch(/^countersign resume t --approve/);
  });

  test("--yes still shows the plan, and --input fills it", async () => {
    const here = project({ "plan.yaml": NOTE });
    const { status, stderr } = await here.run([...RUN, "--yes", "--input", "text=a=b"]);
    expect(status).toBe(0);
    expect(stderr).toMatch(/content = a=b\n.*Approved without asking.*note: done/s);
    expect(here.read("out/note.txt")).toBe("a=b");
  });

  test("a bad edit names its file and line and loses nothing; a good one runs", async () => {
    const here = project({ "plan.yaml": NOTE });
    const { value: run } = await here.json(RUN);
    const { stdout: yaml } = await here.run(["show", run.threadId, "--yaml"]);
    here.write("edit.yaml", yaml.replace("write_file", "wirte_file"));
    const bad = await here.run(["resume", run.threadId, "--edit", "edit.yaml"]);
    expect(bad.status).toBe(2);
    expect(bad.stderr).toMatch(/edit\.yaml: .*line \d+.*wirte_file/is);
    expect((await here.json(["show", run.threadId])).value.pending).toEqual(run.pending);

    here.write("edit.yaml", `\ufeff${yaml.replaceAll("hello", "edited").replaceAll("\n", "\r\n")}`);
    expect((await here.run(["resume", run.threadId, "--edit", "edit.yaml"])).status).toBe(0);
    expect(here.read("out/note.txt")).toBe("edited");
  });

  test("threads lists runs, and a rejection exits 1", async () => {
    const here = project({ "plan.yaml": NOTE });
    await here.run([...RUN, "--thread", "one"]);
    await here.run([...RUN, "--thread", "two"]);
    expect(await here.json(["resume", "one", "--reject"])).toMatchObject({ status: 1, value: { status: "rejected" } });
    expect((await here.json(["threads", "--status", "waiting"])).value).toMatchObject([{ threadId: "two" }]);
    expect((await here.run(["threads"])).stdout).toMatch(/one +rejected.*\ntwo +waiting +0\/1 .*Leave a note/);
  });

  test("300 calls show as what they share and a table, and can be edited", async () => {
    const people = Array.from({ length: 300 }, (_, at) => ({ name: `Name${at}`, owes: at + 0.5 }));
    const body = "Dear {{item.name}}, you owe us {{item.owes}} euros. Please pay this week.";
    const here = withTools([
      { id: "list", tool: "wait", args: { ms: 0, value: people } },
      { id: "mail", each: "{{list}}", tool: "send", args: { to: "{{item.name}}@x.test", body } },
    ]);
    const { status, stderr } = await here.run([...RUN, "--yes", "--thread", "t"]);
    expect(status).toBe(3);
    expect(stderr).toContain("300 calls to send");
    expect(stderr).toContain("body = Dear ‹1›, you owe us ‹2› euros. Please pay this week.");
    expect(stderr).toMatch(/300 \(mail\[299\]\) +Name299@x.test +Name299 +299.5\n/);

    here.write("args.json", JSON.stringify(people.map(({ name }) => ({ to: name, body: "Hi" }))));
    expect((await here.run(["resume", "t", "--edit", "args.json"])).status).toBe(0);
    expect(here.read("sent.log").match(/"Hi"/g)).toHaveLength(300);
  });

  test("a revision shows its reason, its changes and the calls already made", async () => {
    const report = (path: string) => ({ id: "report", task: "Report.", maxTurns: 2, allow: { write_file: { path } } });
    const server = await startModelServer({
      planner: plan([{ id: "mail", tool: "send", args: { to: "ann", body: "Hi" } }, report("out/*.md")]),
      steps: { report: call("write_file", { path: "docs/a.md", content: "x" }) },
      reviewer: revise("The report is missing."),
      replanner: plan([report("docs/*.md")]),
    });
    onTestFinished(server.close);
    const here = project({ "countersign.config.mjs": MAIL_CONFIG }, server.env);
    const { status, stderr } = await here.run(["run", "Mail and report", "--yes"]);
    expect(status).toBe(3);
    const revision = stderr.slice(stderr.indexOf("Plan 2"));
    expect(revision).toContain("The report is missing.");
    expect(revision).toMatch(/^✓ mail/m);
    expect(revision).toMatch(/^- +path matches out\/\*.md\n\+ +path matches docs\/\*.md/m);
    expect(revision).toMatch(/Already made.*send in mail · succeeded.*to = ann/s);
  });

  test("a spent budget exits 4, and a higher one carries on", async () => {
    const server = await startModelServer({
      planner: plan([{ id: "sum", task: "Add.", allow: { calculate: {} } }]),
      steps: { sum: [call("calculate", { expression: "1+1" }), "2"] },
      reviewer: pass("It is 2."),
    });
    onTestFinished(server.close);
    const dotenv = Object.entries(server.env).map(([name, value]) => `${name}=${value}\r\n`);
    const here = project({ ".env": `\ufeff${dotenv.join("")}` });
    const first = await here.run(["run", "Add", "--yes", "--limit", "modelCalls=2", "--model", "other"]);
    expect(first.status).toBe(4);
    const second = await here.shell(`${offeredCommands(first.stderr)[0]} --limit modelCalls=9`);
    expect(second).toMatchObject({ status: 0, stdout: "It is 2.\n" });
    expect(new Set(server.requests.map(({ body }) => body.model))).toEqual(new Set(["other"]));
  });

  test("a closed pipe is no error", async () => {
    const here = project({ "plan.yaml": NOTE });
    const { child, done } = here.start([...RUN, "--yes"]);
    child.stdout.destroy();
    child.stderr.destroy();
    expect((await done).status).toBe(0);
  });
});

describe("signals", () => {
  test.each(["SIGINT", "SIGTERM"] as const)(
    "%s stops the run and prints the command that continues",
    async (signal) => {
      const here = withTools([{ id: "slow", tool: "wait", args: { ms: 100_000 } }]);
      const running = here.start([...RUN, "--yes", "--thread", "t", "--json"]);
      await running.sees("slow: running");
      running.child.kill(signal);
      const { status, stdout, stderr } = await running.done;
      expect([status, JSON.parse(stdout).status]).toEqual([4, "stopped"]);
      expect(offeredCommands(stderr)[0]).toMatch(/ resume t$/);
    },
  );

  test("a second signal leaves at once, and the call is then in doubt", async () => {
    const here = withTools([{ id: "mail", tool: "send", args: { to: "ann", body: "Hi" } }]);
    here.write("countersign.config.mjs", MAIL_CONFIG.replace('"sent"', 'console.log("sending"), sleep(100_000)'));
    const running = here.start([...RUN, "--yes", "--thread", "t"]);
    await running.sees("sending");
    running.child.kill("SIGINT");
    await running.sees("Stopping");
    await sleep(300);
    running.child.kill("SIGINT");
    expect(await running.done).toMatchObject({ status: 4, stderr: expect.stringContaining("Left at once") });

    const doubt = await here.run(["resume", "t"]);
    expect(doubt.stderr).toContain("not known whether that took effect");
    expect((await here.shell(offeredCommands(doubt.stderr)[0])).status).toBe(0);
    expect(here.read("sent.log").trim().split("\n")).toHaveLength(1);
  });
});

describe("config", () => {
  test("folders are relative to the file, flags win, and its logs and timers do no harm", async () => {
    const config = `console.log("loading"); setInterval(() => {}, 1000);
      const workspace: string = "files"; export default { workspace, storage: "state" };`;
    const here = project({ "plan.yaml": NOTE, "agent/c.ts": config, "agent/files/.keep": "" });
    expect((await here.json([...RUN, "--yes", "--config", "agent/c.ts"])).status).toBe(0);
    expect([here.has("agent/files/out/note.txt"), here.has("agent/state"), here.has("out")]).toEqual([
      true,
      true,
      false,
    ]);
    await here.run([...RUN, "--yes", "--config", "agent/c.ts", "--workspace", "."]);
    expect(here.has("out/note.txt")).toBe(true);
  });

  test.each([
    ["ts", "export default { limits: ", /Cannot load countersign.config.ts/],
    ["mjs", "export default { limits: ", /Cannot load countersign.config.mjs/],
    ["js", "export const limits = {};", /no default export/],
    ["mjs", "export default { limts: {} };", /limts/],
  ])("a .%s file holding %s is refused", async (extension, text, cause) => {
    const { status, value } = await project({ [`countersign.config.${extension}`]: text }).json(["threads"]);
    expect([status, value.error.code]).toEqual([2, "invalid_config"]);
    expect(value.error.message).toMatch(cause);
  });
});

describe("bad input", () => {
  test.each([
    [[], "invalid_input", /commands/],
    [["rnu"], "invalid_input", /Did you mean run/],
    [["run"], "invalid_input", /Say what to do/],
    [["run", "two", "words"], "invalid_input", /quotes/],
    [["run", "x", "--yess"], "invalid_input", /--yess/],
    [["run", "x", "--storage", ""], "invalid_input", /empty/],
    [["run", "x", "--limit", "token=5"], "invalid_input", /Did you mean "tokens"/],
    [["run", "x", "--limit", "tokens="], "invalid_input", /number/],
    [["run", "x", "--input", "month"], "invalid_input", /NAME=VALUE/],
    [["run", "x"], "no_model", /model/],
    [["run", "x".repeat(100_001)], "invalid_input", /100/],
    [["run", "--plan", "none.yaml"], "invalid_plan", /none.yaml: there is no such file/],
    [["run", "--plan", "big.yaml"], "invalid_plan", /big.yaml.*1 MB/],
    [["run", "--plan", "latin.yaml"], "invalid_plan", /latin.yaml.*UTF-8/],
    [["resume", "t", "--approve", "--reject"], "invalid_decision", /one decision/],
    [["show", "nobody"], "unknown_thread", /nobody/],
  ])("case %# is one JSON refusal", async (args, code, cause) => {
    const here = project({ "big.yaml": "#".repeat(1_000_001), "latin.yaml": Buffer.from("goal: café", "latin1") });
    const { status, value, stderr } = await here.json(args);
    expect([status, value]).toEqual([2, { error: { code, message: expect.stringMatching(cause) } }]);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});
