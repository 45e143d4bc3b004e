// Takes the place of src/isolation/task-program.ts in `npm test`: tasks start several times sooner from their bundle.
import { fileURLToPath } from "node:url";

export const PROGRAM = fileURLToPath(new URL("../../dist/isolation/child.js", import.meta.url));
export const PROGRAM_OPTIONS = [];
