import { createRequire } from "node:module";
import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const EXTENSION = extname(import.meta.url);

/**
 * The file that a task's process runs. This module is in `src/isolation` or in `dist/chunks`, so the path goes through
 * the folder above.
 */
export const PROGRAM = fileURLToPath(new URL(`../isolation/child${EXTENSION}`, import.meta.url));

/** The options that Node needs to run that file: from source, a loader for TypeScript. */
export const PROGRAM_OPTIONS: string[] =
  EXTENSION === ".ts" ? ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href] : [];
