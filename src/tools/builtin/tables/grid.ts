import type { DuckDBConnection } from "@duckdb/node-api";
import { Body } from "./body.js";
import { filled, type Row } from "./cells.js";
import { Column, type Habits } from "./columns.js";
import { identifier, typedSql } from "./database.js";
import { distinctNames, findHeader, type Header } from "./header.js";

const HEAD_ROWS = 200;
const MAX_COLUMNS = 2000;

/** Rows of text as a person laid them out, with whatever they put around the table. */
export interface Grid {
  habits: Habits;
  notes: string[];
  batches: AsyncGenerator<Row[]>;
}

/** Makes a typed table of a grid in one pass, and returns notes on what it did. */
export async function loadGrid(db: DuckDBConnection, table: string, grid: Grid): Promise<string[]> {
  try {
    const start: Row[] = [];
    const head: Row[] = [];
    while (head.length < HEAD_ROWS) {
      const next = await grid.batches.next();
      if (next.done) break;
      for (const row of next.value) {
        const blank = filled(row).length === 0;
        if (!blank && head.length < HEAD_ROWS) head.push(row);
        if (head.length > 0) start.push(row);
      }
    }
    if (head.some((row) => row.cells.findLastIndex(Boolean) >= MAX_COLUMNS)) {
      throw new Error(`it has more than ${MAX_COLUMNS} columns. Save the ones you need.`);
    }
    const header = findHeader(head);
    const notes = [...grid.notes, ...header.notes];
    const given = Array.from({ length: widthOf(header, head) }, (_, at) => header.names[at] ?? "");
    const columns = distinctNames(given, notes).map((name) => new Column(name, grid.habits));

    await db.run(`create table "raw text" (line integer, ${columns.map((_, at) => `c${at} varchar`).join(", ")})`);
    const appender = await db.createAppender("raw text");
    const body = new Body(header, columns, ({ line, cells }) => {
      appender.appendInteger(line);
      for (let at = 0; at < columns.length; at++) {
        const text = cells[at];
        if (text) appender.appendVarchar(text);
        else appender.appendNull();
      }
      appender.endRow();
    });
    let withdrawn: number | undefined;
    try {
      for (const row of start) body.take(row);
      for await (const batch of grid.batches) for (const row of batch) body.take(row);
      const end = body.finish();
      notes.push(...end.notes);
      withdrawn = end.withdrawn;
    } finally {
      appender.closeSync();
    }

    const selected = columns.flatMap((column, at) => {
      const { blank: _, ...counts } = column.counts;
      if (!given[at] && Object.values(counts).every((count) => count === 0)) return [];
      if (!given[at] && header.row) notes.push(`Column ${at + 1} has no name, and is called ${column.name}.`);
      const reading = column.reading(columns);
      notes.push(...reading.notes);
      return `${typedSql(db, `c${at}`, reading)} as ${identifier(column.name)}`;
    });
    await db.run(
      `create table ${identifier(table)} as select ${selected.join(", ")} from "raw text" as raw ` +
        `where raw.line <> ${withdrawn ?? 0}; drop table "raw text"`,
    );
    return notes;
  } finally {
    await grid.batches.return(undefined);
  }
}

/** Where rows outgrow the header, its trailing separator must not pass for a column that takes the overflow. */
function widthOf(header: Header, head: Row[]): number {
  const rows = head.filter((row) => row.line >= header.dataLine);
  const used = Math.max(0, ...rows.map((row) => row.cells.findLastIndex(Boolean) + 1));
  if (!header.row) return Math.max(used, Math.min(rows[0]?.cells.length ?? 0, MAX_COLUMNS));
  const even = rows.every((row) => row.cells.length <= header.names.length);
  return even ? Math.min(header.names.length, MAX_COLUMNS) : header.names.findLastIndex(Boolean) + 1;
}
