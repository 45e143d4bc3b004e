import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import type { Row } from "./cells.js";
import type { Grid } from "./grid.js";

const DELIMITERS = ["\t", ";", "|", ","];
const DECLARED = /^"?sep=(.)"?[\r\n]/i;
const MAX_LINE_BYTES = 4_000_000;
/** What the parser makes of an unclosed quote when a later line opens another: one cell of several lines. */
const SWALLOWED_LINES = /^"[^"]*\n(?:[^"]*[,;|\t])?"[^\s"]/;
const BATCH_ROWS = 2048;
const SAMPLE_ROWS = 100;

/** Reads CSV, TSV and their kin as a stream. */
export async function readDelimited(file: string, signal: AbortSignal): Promise<Grid> {
  let sample = "";
  for await (const text of decode(file, signal)) {
    sample += text;
    if (sample.length > 200_000) break;
  }
  const declared = DECLARED.exec(sample)?.[1];
  const { delimiter, width } = chooseDelimiter(sample, declared ? [declared] : DELIMITERS);
  return {
    habits: { place: "line", delimiter },
    notes: [],
    batches: rowsOf(file, { delimiter, width, skip: declared ? 1 : 0 }, signal),
  };
}

async function* decode(file: string, signal: AbortSignal): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const notText = (): Error => new Error('it is not UTF-8 text. Save it as "CSV UTF-8" or as xlsx.');
  try {
    for await (const bytes of createReadStream(file, { signal })) {
      const text = decoder.decode(bytes, { stream: true });
      if (text.includes("\0")) throw notText();
      yield text;
    }
    yield decoder.decode();
  } catch (error) {
    throw error instanceof TypeError ? notText() : error;
  }
}

function dialect(delimiter: string): Options {
  return {
    delimiter,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    trim: true,
    max_record_size: MAX_LINE_BYTES,
  };
}

/** The separator that cuts most lines into equally many cells. A comma loses a tie, since numbers hold commas too. */
function chooseDelimiter(sample: string, candidates: string[]): { delimiter: string; width: number } {
  const trials = candidates.map((delimiter) => {
    const records = parseAll(sample, { ...dialect(delimiter), to: SAMPLE_ROWS, skip_records_with_error: true });
    const widths = records.filter((cells) => cells.some((cell) => cell.trim())).map((cells) => cells.length);
    const tally = (width: number): number => widths.filter((other) => other === width).length;
    const width = widths.filter((one) => one > 1).sort((a, b) => tally(b) - tally(a) || b - a)[0] ?? 1;
    const cut = records.filter((cells) => cells.length > 1);
    // Under one name, "12,50" is a number with a decimal comma, and "a|b" is text.
    const onlyInValues =
      widths[0] === 1 &&
      (delimiter === "," ? cut.every(isCutNumber) || isProse(sample, widths) : tally(width) < widths.length / 2);
    const score = width === 1 || onlyInValues ? 0 : tally(width) / widths.length;
    return { delimiter, width, score, cuts: cut.length > 0 };
  });
  const [best] = trials.toSorted((a, b) => b.score - a.score);
  if (best && best.score > 0) return best;
  return { delimiter: trials.findLast((trial) => !trial.cuts)?.delimiter ?? ",", width: 1 };
}

/** Every comma has a space after it, and some lines below the first have no comma. */
function isProse(sample: string, widths: number[]): boolean {
  return !/,\S/.test(sample) && widths.lastIndexOf(1) > widths.findIndex((width) => width > 1);
}

function isCutNumber(cells: string[]): boolean {
  return /^[^\p{L},]*\d(?:,\d{3})*(?:,\d+|,\d{3}\.\d+)[^\p{L}\d,]*$/u.test(cells.join(","));
}

async function* rowsOf(
  file: string,
  { delimiter, width, skip }: { delimiter: string; width: number; skip: number },
  signal: AbortSignal,
): AsyncGenerator<Row[]> {
  async function* text(): AsyncGenerator<string> {
    // The parser builds an Error for each record that is not as wide as its first, so line 0 has the usual width.
    yield `${delimiter.repeat(width - 1)}\n`;
    yield* decode(file, signal);
  }
  const parser = parse(dialect(delimiter));
  // A failure destroys the parser, and so reaches the loop below.
  pipeline(Readable.from(text()), parser, () => {});
  let line = 0;
  let records = 0;
  let batch: Row[] = [];
  try {
    for await (const first of parser) {
      for (let record: string[] | null = first; record; record = parser.read()) {
        if (line > skip) batch.push({ line, cells: record.map((cell) => cell.trim()) });
        records++;
        line += 1 + lineBreaksIn(record, line);
      }
      if (batch.length < BATCH_ROWS) continue;
      yield batch;
      batch = [];
    }
  } catch (error) {
    // The parser runs ahead, and drops the records that were not yet read.
    throw error instanceof CsvError ? badQuote(line + Number(error.records) - records) : error;
  }
  yield batch;
}

function lineBreaksIn(record: string[], line: number): number {
  let breaks = 0;
  for (const cell of record) {
    if (!cell.includes("\n")) continue;
    if (SWALLOWED_LINES.test(cell)) throw badQuote(line);
    breaks += cell.split("\n").length - 1;
  }
  return breaks;
}

function badQuote(line: number): Error {
  return new Error(
    `line ${line} or one soon after has a double quote that is never closed or is closed too early, or is over 4 MB. ` +
      'Quote the whole value, and write a quote inside it as "".',
  );
}
