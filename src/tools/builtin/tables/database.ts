import { type DuckDBConnection, DuckDBInstance, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import type { Reading } from "./columns.js";

export const MEMORY_LIMIT = "1GB";

/** A private in-memory database, closed when `work` ends and interrupted when `signal` aborts. */
export async function withDatabase<T>(signal: AbortSignal, work: (db: DuckDBConnection) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const instance = await DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    memory_limit: MEMORY_LIMIT,
    temp_directory: "",
    // The default is under the user's home, whose path SQL could read back.
    secret_directory: "-",
    threads: "4",
  });
  const db = await instance.connect();
  // An interrupt that falls between two statements is lost, so it is repeated.
  const watch = setInterval(() => signal.aborted && db.interrupt(), 50);
  try {
    await db.run("set global TimeZone = 'UTC'; set global Calendar = 'gregorian'");
    const result = await work(db);
    signal.throwIfAborted();
    return result;
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    clearInterval(watch);
    db.closeSync();
    instance.closeSync();
  }
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export async function typesOf(db: DuckDBConnection, table: string): Promise<[name: string, type: string][]> {
  const rows = await (await db.run(`describe select * from ${identifier(table)}`)).getRows();
  return rows.map(([name, type]) => [String(name), String(type)]);
}

let rewriters = 0;

/** SQL that gives the text in `source` its type. */
export function typedSql(db: DuckDBConnection, source: string, { type, rewrite }: Reading): string {
  let text = source;
  if (rewrite) {
    const name = `rewrite_${rewriters++}`;
    db.registerScalarFunction(
      DuckDBScalarFunction.create({
        name,
        parameterTypes: [VARCHAR],
        returnType: VARCHAR,
        mainFunction(_info, input, output) {
          input.visitColumnValues(0, (value, row) => output.setItem(row, value === null ? null : rewrite(`${value}`)));
          output.flush();
        },
      }),
    );
    text = `${name}(${source})`;
  }
  return `${text}::${type}`;
}
