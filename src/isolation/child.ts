// The program of a task's process. It runs the tasks that its parent sends, one at a time.
import { extname } from "node:path";
import { serialize } from "node:v8";
import { Worker } from "node:worker_threads";
import { messageOf } from "../errors.js";
import {
  type ChildMessage,
  MAX_MEMORY_MB,
  MAX_RESULT_MB,
  OUT_OF_MEMORY,
  OUT_OF_TIME,
  type Outcome,
  type ParentMessage,
  type TaskRequest,
} from "./protocol.js";

const MB = 1024 * 1024;

/**
 * While a task runs, kills this process if it holds too much memory, the task has used up its processor time, or the
 * parent is gone. It has a thread of its own, since a task may never give up the main one, and uses SIGKILL, since an
 * ordinary exit waits for native threads. It is sent a task's seconds of processor time, and null when the task ends.
 */
const WATCHDOG = `
  const { parentPort, workerData } = require("node:worker_threads");
  const { parentPid, maxBytes, outOfMemory, outOfTime } = workerData;
  const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
  let timer;
  parentPort.on("message", (seconds) => {
    clearInterval(timer);
    if (seconds !== null) timer = setInterval(check, 50, cpuSeconds() + seconds);
  });
  function check(deadline) {
    const reason = process.memoryUsage.rss() > maxBytes ? outOfMemory : cpuSeconds() > deadline ? outOfTime : "";
    if (!reason && process.ppid === parentPid) return;
    try {
      if (reason) require("node:fs").writeSync(2, reason);
    } finally {
      process.kill(process.pid, "SIGKILL");
    }
  }
`;

function send(message: ChildMessage): void {
  process.send?.(message);
}

let onAnswer: ((answer: unknown) => void) | undefined;

/** Asks the parent a question on a task's behalf. A task asks one at a time. */
function ask(question: unknown): Promise<unknown> {
  return new Promise((resolve) => {
    onAnswer = resolve;
    send({ type: "asked", question });
  });
}

async function runTask({ name, input, cpuSeconds = Number.POSITIVE_INFINITY }: TaskRequest): Promise<Outcome> {
  try {
    const file = new URL(`../${name}.task${extname(import.meta.url)}`, import.meta.url);
    const { default: task } = await import(file.href);
    send({ type: "started" });
    watchdog.postMessage(cpuSeconds);
    const bytes = serialize(await task(input, ask, () => send({ type: "loaded" })));
    return bytes.length > MAX_RESULT_MB * MB ? { type: "oversized" } : { type: "returned", bytes };
  } catch (error) {
    const code = error instanceof Error && "code" in error ? error.code : undefined;
    return { type: "threw", message: messageOf(error), code };
  } finally {
    watchdog.postMessage(null);
  }
}

const watchdog = new Worker(WATCHDOG, {
  eval: true,
  execArgv: [],
  workerData: {
    parentPid: Number(process.argv[2]),
    maxBytes: MAX_MEMORY_MB * MB,
    outOfMemory: OUT_OF_MEMORY,
    outOfTime: OUT_OF_TIME,
  },
});

// A service manager signals every process of a service. The parent decides whether a task may finish first.
process.on("SIGTERM", () => {});

// Between tasks the watchdog sleeps, and this notices that the parent is gone, even if it went during start-up.
const die = (): void => void process.kill(process.pid, "SIGKILL");
process.on("disconnect", die);
if (!process.connected) die();

process.on("message", async (message: ParentMessage) => {
  if ("answer" in message) return onAnswer?.(message.answer);
  const outcome = await runTask(message);
  send({ type: "ended", outcome, memoryMb: process.memoryUsage.rss() / MB });
});
