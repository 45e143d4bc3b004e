import { resolve } from "node:path";
import { CountersignError } from "../errors.js";
import type { Storage } from "./storage.js";

/** Opens a folder, or `":memory:"`. */
export async function openStorage(location: string): Promise<Storage> {
  const scheme = /^([a-z][a-z0-9+]+):\/\//i.exec(location)?.[1];
  if (scheme)
    throw new CountersignError("invalid_config", `"storage" must be a folder or ":memory:", not a ${scheme} URL.`);
  const { openSqliteStorage } = await import("./sqlite/storage.js");
  return openSqliteStorage(location === ":memory:" ? undefined : resolve(location));
}
