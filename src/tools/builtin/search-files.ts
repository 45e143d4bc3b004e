import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { defineBuiltin } from "./builtin.js";
import { findFiles, listFiles } from "./list-files.js";

const MAX_MATCHES = 1000;
const MAX_FILE_BYTES = 100 * 1024 * 1024;
/** The characters that are kept on each side of a match. */
const CONTEXT = 200;

interface Found {
  matches: { path: string; line: number; text: string }[];
  /** What was not searched. Absent when everything was. */
  skipped?: string[];
}

export const searchFiles = defineBuiltin({
  name: "search_files",
  description:
    "Find the lines that hold a literal text, in any case. Returns {matches: [{path, line, text}]}, " +
    "and `skipped` for files that could not be searched.",
  schema: listFiles.schema.extend({
    text: z
      .string()
      .min(1)
      .max(1000)
      .regex(/^[^\r\n]*$/, "search for one line at a time"),
  }),
  effect: "none",
  paths: ["path"],
  async run({ text, ...where }, context): Promise<Found> {
    const listing = await findFiles(where, context);
    const pattern = new RegExp(text.normalize().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
    const matches: Found["matches"] = [];
    const skipped = listing.unreadable ?? [];
    for (const { path, bytes } of listing.files) {
      context.signal.throwIfAborted();
      const content = bytes > MAX_FILE_BYTES ? null : await readFile(context.files.resolve(path)).catch(() => null);
      if (!content || content.includes(0) || !isUtf8(content)) {
        skipped.push(path);
        continue;
      }
      const lines = new TextDecoder().decode(content).normalize().split(/\r?\n/);
      for (const [index, line] of lines.entries()) {
        const at = line.search(pattern);
        if (at >= 0) matches.push({ path, line: index + 1, text: excerpt(line, at, text.length) });
        if (matches.length > MAX_MATCHES) {
          throw new Error(`More than ${MAX_MATCHES} lines match. Use a longer text, or narrow "path" or "glob".`);
        }
      }
    }
    return skipped.length > 0 ? { matches, skipped } : { matches };
  },
});

function excerpt(line: string, at: number, length: number): string {
  const start = Math.max(0, at - CONTEXT);
  const end = at + length + CONTEXT;
  const whole = line.slice(start, end).replace(/\p{Cs}/gu, "");
  return `${start > 0 ? "…" : ""}${whole}${end < line.length ? "…" : ""}`;
}
