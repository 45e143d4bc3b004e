import { z } from "zod";
import { policySchema } from "../tool.js";
import { askUser } from "./ask-user.js";
import type { Builtin } from "./builtin.js";
import { calculate } from "./calculate.js";
import { editFile } from "./edit-file.js";
import { listFiles } from "./list-files.js";
import { queryTable } from "./query-table.js";
import { readFile } from "./read-file.js";
import { searchFiles } from "./search-files.js";
import { writeChart } from "./write-chart.js";
import { writeFile } from "./write-file.js";
import { writeTable } from "./write-table.js";

/** The local reads, which a planner may use before anything is approved. */
export const LOCAL_READS = ["list_files", "read_file", "search_files", "query_table"];

const ON_BY_DEFAULT: Builtin[] = [
  listFiles,
  readFile,
  searchFiles,
  writeFile,
  editFile,
  queryTable,
  writeTable,
  writeChart,
  calculate,
  askUser,
];

const policy = policySchema.pick({ confirm: true, timeoutMs: true, retries: true, cacheTtlMs: true });
const switchOrPolicy = z.union([z.boolean(), policy]).optional();

export const builtinsSchema = z.strictObject(
  Object.fromEntries(ON_BY_DEFAULT.map(({ name }) => [name, switchOrPolicy])),
);
export type BuiltinOptions = z.input<typeof builtinsSchema>;

export function chooseBuiltins(options: BuiltinOptions = {}): Builtin[] {
  return ON_BY_DEFAULT.flatMap((tool) => {
    const setting = options[tool.name] ?? true;
    return setting === false ? [] : [{ ...tool, ...(setting === true ? {} : setting) }];
  });
}
