import { createRequire } from "node:module";
import { stripVTControlCharacters } from "node:util";

/** Their tables of Unicode take a tenth of a short run to load, and most text is measured without them. */
const load = createRequire(import.meta.url);
/** Node 21, and 22 before 22.12, cannot `require` them, so there they load at once. */
const [widths, wraps] = process.features.require_module
  ? []
  : await Promise.all([import("string-width"), import("wrap-ansi")]);
const stringWidth: typeof import("string-width").default = (text) => (widths ?? load("string-width")).default(text);
const wrapAnsi: typeof import("wrap-ansi").default = (...args) => (wraps ?? load("wrap-ansi")).default(...args);
const ONE_COLUMN_EACH = /^[ -~·–…‹›│┊○●✓✗]*$/;

/** Measuring text takes more than linear time on Node 20, so a long line is measured a piece at a time. */
const PIECE = /.{1,2000}(?: |$)|.{1,2000}/gsu;
const NARROWEST = 8;

export function measure(text: string): number {
  const plain = stripVTControlCharacters(text);
  if (ONE_COLUMN_EACH.test(plain)) return plain.length;
  return (text.match(PIECE) ?? []).reduce((sum, piece) => sum + stringWidth(piece), 0);
}

export function widest(texts: string[]): number {
  return texts.reduce((most, text) => Math.max(most, measure(text)), 0);
}

export function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - measure(text)));
}

/** Breaks one line into as many as it needs. Nothing is left out. */
export function wrap(text: string, width: number): string[] {
  if (measure(text) <= width) return [text];
  return (text.match(PIECE) ?? []).flatMap((piece) =>
    wrapAnsi(piece, Math.max(width, NARROWEST), { hard: true, trim: !/^ | {2}/.test(piece) }).split("\n"),
  );
}

/** `text` after `lead`, with its later lines starting beneath its first. */
export function hang(lead: string, text: string, width: number): string[] {
  const indent = measure(lead);
  if (width - indent < 20 && indent + measure(text) > width) {
    const margin = " ".repeat(Math.max(0, Math.min(indent, width - 20)));
    return [...wrap(lead.trimEnd(), width), ...wrap(text, width - margin.length).map((line) => margin + line)];
  }
  return wrap(text, width - indent).map((line, at) => (at === 0 ? lead : " ".repeat(indent)) + line);
}

/** Cuts a line short. For progress and lists: never for anything that is signed. */
export function clip(text: string, width: number): string {
  if (measure(text) <= width) return text;
  const [first] = wrapAnsi(text.slice(0, 2000), Math.max(1, width - 1), {
    hard: true,
    wordWrap: false,
    trim: false,
  }).split("\n");
  return `${first}…`;
}

/** Column widths for rows that are two spaces apart. The widest give way until all fit, and break a word only when they must. */
export function fitColumns(rows: string[][], width: number): number[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.min(width, widest(rows.map((row) => row[column] ?? ""))));
  const longestWords = widths.map((_, column) => widest(rows.flatMap((row) => (row[column] ?? "").split(" "))));
  for (const floors of [longestWords, []]) {
    while (spanOf(widths) > width) {
      const yielding = widths.map((one, column) => (one > Math.max(floors[column] ?? 0, NARROWEST) ? one : 0));
      const most = Math.max(...yielding);
      if (most <= 0) break;
      widths[yielding.indexOf(most)] = most - 1;
    }
  }
  return widths;
}

export function spanOf(widths: number[]): number {
  return widths.reduce((sum, width) => (width > 0 ? sum + width + 2 : sum), -2);
}

/** One row of a table, with each cell wrapped in its column. A column that is empty throughout takes no room. */
export function tableRow(cells: string[], widths: number[]): string[] {
  const columns = widths.flatMap((width, at) => (width > 0 ? [{ width, lines: wrap(cells[at] ?? "", width) }] : []));
  return Array.from({ length: Math.max(...columns.map(({ lines }) => lines.length)) }, (_, at) =>
    columns
      .map(({ width, lines }) => pad(lines[at] ?? "", width))
      .join("  ")
      .trimEnd(),
  );
}
