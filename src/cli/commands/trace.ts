import type { Command } from "commander";
import { withEngine } from "../config.js";
import type { SharedFlags } from "../flags.js";
import { print, printJson, widthOf } from "../output.js";

export function trace(program: Command): void {
  const command = program
    .command("trace")
    .description("show a thread's timeline; with --json, every request and reply")
    .argument("<id>", "the thread");
  command.action(async (threadId: string) => {
    const flags = command.optsWithGlobals<SharedFlags>();
    await withEngine(flags, async (engine) => {
      if (flags.json) return printJson(await engine.trace(threadId));
      const { traceView } = await import("../views/trace.js");
      print(traceView(await engine.outline(threadId), widthOf(process.stdout)));
    });
  });
}
