import { type ChildProcess, fork } from "node:child_process";
import { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import {
  type ChildMessage,
  MAX_MEMORY_MB,
  OUT_OF_MEMORY,
  OUT_OF_TIME,
  type Outcome,
  type TaskRequest,
} from "./protocol.js";
import { type TaskOptions, TaskTooLarge } from "./task.js";
import { PROGRAM, PROGRAM_OPTIONS } from "./task-program.js";

/** A process that holds more than this after a task is not reused, so that each task has most of the limit to itself. */
const MAX_IDLE_MB = MAX_MEMORY_MB * 0.375;
const KEPT_CACHE_KEYS = 8;
const KEPT_STDERR = 20_000;
/** The heap's limit is below the process's, so that V8 collects its garbage before the watchdog counts it. */
const HEAP_OPTION = `--max-old-space-size=${MAX_MEMORY_MB * 0.875}`;

/** A child process that runs one task at a time. While it is idle, it does not keep its parent from exiting. */
export class TaskProcess {
  /** The tasks whose code it has loaded. */
  readonly loaded = new Set<string>();
  /** The `cacheKey`s of its latest tasks. */
  cacheKeys: string[] = [];
  readonly #child: ChildProcess;
  #stderr = "";
  #alive = true;
  #cpuSeconds?: number;
  #running?: { onMessage(message: ChildMessage): void; onFailure(error: unknown): void };

  constructor() {
    this.#child = fork(PROGRAM, [String(process.pid)], {
      execArgv: [HEAP_OPTION, ...PROGRAM_OPTIONS],
      // The parent's options may open a debugger's port or preload an agent.
      env: { ...process.env, NODE_OPTIONS: "", TZ: "UTC" },
      cwd: fileURLToPath(new URL("..", import.meta.url)),
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      serialization: "advanced",
      // In a process group of its own, Ctrl-C reaches only the parent, which records a stop and not a failed call.
      detached: process.platform !== "win32",
    });
    this.#child.on("message", (message: ChildMessage) => this.#running?.onMessage(message));
    this.#child.on("error", (error) => this.#fail(error));
    this.#child.on("close", (status, signal) => this.#fail(this.#exitError(signal ?? `status ${status}`)));
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR);
    });
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** Runs a task. Rejects if the process dies, and kills it if the signal aborts. */
  async run(request: TaskRequest, { signal, onStart, onLoaded, cacheKey, answer }: TaskOptions): Promise<Outcome> {
    const abort = (): void => this.#fail(signal.reason);
    signal.addEventListener("abort", abort);
    this.#keepParentAlive("ref");
    this.#stderr = "";
    this.#cpuSeconds = request.cpuSeconds;
    this.loaded.add(request.name);
    if (cacheKey) this.cacheKeys = [...new Set([cacheKey, ...this.cacheKeys])].slice(0, KEPT_CACHE_KEYS);
    try {
      return await new Promise<Outcome>((resolve, reject) => {
        const onMessage = (message: ChildMessage): void => {
          if (message.type === "started") onStart?.();
          if (message.type === "loaded") onLoaded?.();
          if (message.type === "asked") {
            answer?.(message.question).then(
              (given) => this.#child.send?.({ answer: given }, () => {}),
              (error) => this.#fail(error),
            );
          }
          if (message.type !== "ended") return;
          if (message.memoryMb > MAX_IDLE_MB) this.kill();
          resolve(message.outcome);
        };
        this.#running = { onMessage, onFailure: reject };
        // A send fails when the process has died, and its `close` event says why.
        this.#child.send?.(request, () => {});
      });
    } finally {
      this.#running = undefined;
      signal.removeEventListener("abort", abort);
      this.#keepParentAlive("unref");
    }
  }

  kill(): void {
    this.#alive = false;
    this.#child.kill("SIGKILL");
  }

  #fail(error: unknown): void {
    if (this.#alive) this.kill();
    this.#running?.onFailure(error);
  }

  #keepParentAlive(method: "ref" | "unref"): void {
    this.#child[method]();
    this.#child.channel?.[method]();
    if (this.#child.stderr instanceof Socket) this.#child.stderr[method]();
  }

  #exitError(how: string): Error {
    if (this.#stderr.includes(OUT_OF_MEMORY) || this.#stderr.includes("Fatal JavaScript invalid size")) {
      return new TaskTooLarge(
        `The call needs more than the ${MAX_MEMORY_MB / 1024} GB of memory allowed. Give it a smaller file or less data.`,
      );
    }
    if (this.#stderr.includes(OUT_OF_TIME)) {
      return new TaskTooLarge(
        `It used up its ${this.#cpuSeconds} s of CPU time. Look for an endless loop, a loop inside a loop or a slow regular expression.`,
      );
    }
    const cause = /^\w*Error\b.*/m.exec(this.#stderr)?.[0] ?? "Try again, or with less data.";
    const error = new Error(`The process that ran the call ended with ${how}. ${cause}`);
    // These signals came from outside, and so say nothing about the task.
    return Object.assign(error, { transient: how === "SIGKILL" || how === "SIGTERM" });
  }
}
