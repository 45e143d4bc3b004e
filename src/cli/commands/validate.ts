import type { Command } from "commander";
import { counted } from "../../counted.js";
import { visibleLines } from "../../display/visible.js";
import { collectPair } from "../flags.js";
import { print, printJson } from "../output.js";
import { readTextFile, withFileInErrors } from "../text-file.js";
import type { ValidateFlags } from "../validate-with-config.js";

export function validate(program: Command): void {
  const command = program
    .command("validate")
    .description("check a plan against the configured tools, and run nothing")
    .argument("<file>", "a YAML or JSON plan")
    .option("--input <name=value>", "check with this value for one of the plan's inputs (repeatable)", collectPair);
  command.action(async (file: string) => {
    const flags = command.optsWithGlobals<ValidateFlags>();
    const text = await readTextFile(file, "invalid_plan");
    const { validateWithConfig } = await import("../validate-with-config.js");
    const { steps } = await withFileInErrors(file, () => validateWithConfig(text, flags));
    if (flags.json) printJson({ valid: true, steps: steps.length });
    else print(`${visibleLines(file)} is valid: ${counted(steps.length, "step")}.`);
  });
}
