import { Command, CommanderError } from "commander";
import { CountersignError } from "../errors.js";
import { manifest } from "../manifest.js";
import { cancel } from "./commands/cancel.js";
import { deleteThread, prune } from "./commands/delete.js";
import { doctor } from "./commands/doctor.js";
import { evaluate } from "./commands/eval.js";
import { fork } from "./commands/fork.js";
import { init } from "./commands/init.js";
import { mcp } from "./commands/mcp.js";
import { memory } from "./commands/memory.js";
import { receipt } from "./commands/receipt.js";
import { replay } from "./commands/replay.js";
import { resume } from "./commands/resume.js";
import { run } from "./commands/run.js";
import { serve } from "./commands/serve.js";
import { show } from "./commands/show.js";
import { threads } from "./commands/threads.js";
import { trace } from "./commands/trace.js";
import { undo } from "./commands/undo.js";
import { validate } from "./commands/validate.js";
import { worker } from "./commands/worker.js";
import { addSharedFlags } from "./flags.js";
import { preload } from "./preload.js";

/**
 * The functions that register the commands. Their files load at every start, so each imports anything heavy inside its
 * action.
 */
const COMMANDS: ((program: Command) => void)[] = [
  init,
  run,
  validate,
  resume,
  threads,
  show,
  receipt,
  trace,
  replay,
  cancel,
  fork,
  undo,
  deleteThread,
  prune,
  memory,
  evaluate,
  doctor,
  serve,
  worker,
  mcp,
];

const EXIT_HELP = "\nExit status: 0 done, 1 failed, rejected or cancelled, 2 refused, 3 waiting, 4 stopped.";

/** Runs one command, and resolves to its exit status: what its action put in `process.exitCode`, or 0. */
export async function runProgram(args: string[]): Promise<number> {
  const program = new Command("countersign")
    .description("You see the real calls, you sign once, and nothing else happens.")
    .version(manifest.version)
    .addHelpText("after", EXIT_HELP)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .hook("preAction", (_program, command) => preload(command.name()))
    .exitOverride();
  addSharedFlags(program);
  for (const register of COMMANDS) register(program);

  try {
    await program.parseAsync(args, { from: "user" });
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    throw new CountersignError("invalid_input", usageFault(error));
  }
}

function usageFault(error: CommanderError): string {
  if (error.code === "commander.help") return "Name one of the commands that --help lists.";
  const cause = error.message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase());
  const next = error.code === "commander.excessArguments" ? "Put quotes around text that has spaces." : "See --help.";
  return `${cause.replace(/\.?(\n\((Did you mean .*)\))?$/, ". $2").trimEnd()} ${next}`;
}
