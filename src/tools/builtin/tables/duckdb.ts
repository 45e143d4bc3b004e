import { createRequire } from "node:module";
import type * as Api from "@duckdb/node-api";

/** Required, because to import this CommonJS package Node parses each of its many files twice. */
export const duckdb: typeof Api = createRequire(import.meta.url)("@duckdb/node-api");
