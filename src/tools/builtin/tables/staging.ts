import type { DuckDBConnection } from "@duckdb/node-api";
import type { Cell } from "./cells.js";

/** How a staged column becomes a typed one. */
export interface Reading {
  type: string;
  /** Which staged form holds the value, from 1. Absent for text, which is kept as written. */
  form?: 1 | 2;
  notes: string[];
}

/**
 * A column's type is known only after its last cell, so a cell waits in the database in every form it may take,
 * with NUL between them: with a decimal point or the day first, with a decimal comma or the month first, as written.
 */
export function stage(cell: Cell): string | null {
  const { text } = cell;
  if (cell.kind === "number") return forms(text, cell.number["."], cell.number[","]);
  if (cell.kind === "date") return forms(text, cell.date.dayFirst, cell.date.monthFirst);
  return cell.kind === "missing" ? forms(text) : text || null;
}

function forms(text: string, first = "", second = ""): string {
  return first === text && (second === text || !second) ? text : `${first}\0${second}\0${text}`;
}

/** SQL for the value of the staged cell `source`. */
export function unstage(source: string, { type, form }: Reading): string {
  const part = `split_part(${source}, chr(0), ${form ?? 3})`;
  return `if(contains(${source}, chr(0)), nullif(${part}, ''), ${source})::${type}`;
}

/** Adds rows of staged cells to the table "staged rows". One JSON text is far faster than a call for each cell. */
export async function insertStaged(db: DuckDBConnection, width: number, rows: (string | null)[][]): Promise<void> {
  const cells = Array.from({ length: width }, (_, at) => `cells[${at + 1}]`).join(", ");
  const source = `select unnest(from_json($1::varchar, '[["VARCHAR"]]')) as cells`;
  await db.run(`insert into "staged rows" select ${cells} from (${source})`, [JSON.stringify(rows)]);
}
