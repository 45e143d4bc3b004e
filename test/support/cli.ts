import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { onTestFinished, vi } from "vitest";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const MAIN = join(ROOT, "dist/cli/main.js");

type Env = Record<string, string | undefined>;
export type Project = ReturnType<typeof project>;

/**
 * A temporary folder in which to run the built command. Its files can import "countersign" and "zod".
 * Call it inside a test: the folder, and any process still running in it, go when the test ends.
 */
export function project(files: Record<string, string | Uint8Array> = {}, env: Env = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "countersign-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(ROOT, join(dir, "node_modules/countersign"), "junction");
  symlinkSync(join(ROOT, "node_modules/zod"), join(dir, "node_modules/zod"), "junction");

  function write(name: string, content: string | Uint8Array) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  for (const [name, content] of Object.entries(files)) write(name, content);

  const inherited = Object.entries(process.env).filter(([name]) => !/^(OPENAI_|COUNTERSIGN_|VISUAL$)/.test(name));
  const launch = (command: string, args: string[], extra: Env = {}) =>
    watched(spawn(command, args, { cwd: dir, env: { ...Object.fromEntries(inherited), ...env, ...extra } }));
  const start = (args: string[], extra?: Env) => launch(process.execPath, [MAIN, ...args], extra);

  return {
    dir,
    write,
    read: (name: string) => readFileSync(join(dir, name), "utf8"),
    has: (name: string) => existsSync(join(dir, name)),
    /** Starts the command, for a test that signals it. */
    start,
    /** Runs the command to its end. */
    run: (args: string[], extra?: Env) => start(args, extra).done,
    /** Runs the command with `--json`, and parses its stdout. */
    async json(args: string[], extra?: Env) {
      const result = await start([...args, "--json"], extra).done;
      return { ...result, value: JSON.parse(result.stdout) };
    },
    /** Runs a line as a shell would. */
    shell: (line: string, extra?: Env) => launch("bash", ["-c", line], extra).done,
    /** Starts the command on an 80 by 24 terminal, whose screen is `stdout`. Needs util-linux's `script`. */
    terminal(args: string[], extra?: Env) {
      const words = [process.execPath, MAIN, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
      const line = `stty cols 80 rows 24; exec ${words.join(" ")}`;
      return launch("script", ["-qefc", line, "/dev/null"], { TERM: "xterm", SHELL: "/bin/sh", TMPDIR: dir, ...extra });
    },
  };
}

function watched(child: ChildProcessWithoutNullStreams) {
  let stdout = "";
  let stderr = "";
  let all = "";
  let read = 0;
  child.stdout.setEncoding("utf8").on("data", (text) => {
    stdout += text;
    all += text;
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    stderr += text;
    all += text;
  });
  const done = new Promise<{ status: number | null; signal: string | null; stdout: string; stderr: string }>(
    (resolve, reject) => {
      child.on("error", reject).on("close", (status, signal) => resolve({ status, signal, stdout, stderr }));
    },
  );
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await done;
  });
  return {
    child,
    done,
    type: (keys: string) => void child.stdin.write(keys),
    /** Waits for text on either stream, after what earlier calls waited for. */
    sees: (text: string) =>
      vi.waitFor(
        () => {
          const at = stripVTControlCharacters(all).indexOf(text, read);
          if (at < 0) throw new Error(`"${text}" did not appear in:\n${stripVTControlCharacters(all)}`);
          read = at + text.length;
        },
        { timeout: 60_000, interval: 20 },
      ),
  };
}

/** The commands that the output offers for carrying on. */
export function offeredCommands(output: string) {
  return stripVTControlCharacters(output).match(/(?<=^ {2})\S.* resume .*/gm) ?? [];
}

/** A config with a `once` tool, `send`, that appends to sent.log, and a read, `wait`, that takes `ms`. */
export const MAIL_CONFIG = `
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
export default {
  tools: [
    {
      name: "send",
      description: "Send a message.",
      schema: z.object({ to: z.string(), body: z.string() }),
      run: (args) => (appendFileSync("sent.log", JSON.stringify(args) + "\\n"), "sent"),
    },
    {
      name: "wait",
      description: "Wait, then return the value.",
      effect: "none",
      schema: z.object({ ms: z.number(), value: z.unknown().optional() }),
      run: ({ ms, value }, { signal }) => sleep(ms, value ?? null, { signal }),
    },
  ],
};
`;
