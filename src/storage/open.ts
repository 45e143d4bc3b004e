import { resolve } from "node:path";
import { CountersignError } from "../errors.js";
import { assertInstalled } from "../optional-packages.js";
import type { Storage } from "./storage.js";

export function isPostgres(location: string): boolean {
  return /^\s*postgres(ql)?:\/\//i.test(location);
}

/** Opens a folder, `":memory:"` or a Postgres URL. */
export async function openStorage(location: string): Promise<Storage> {
  if (isPostgres(location)) {
    assertInstalled("Postgres");
    const { openPostgresStorage } = await import("./postgres/storage.js");
    return openPostgresStorage(location.trim());
  }
  const scheme = /^\s*([a-z][a-z0-9+:]+):\/\//i.exec(location)?.[1];
  if (scheme) {
    const message = `"storage" must be a folder, ":memory:" or a postgres:// URL, not a ${scheme} URL.`;
    throw new CountersignError("invalid_config", message);
  }
  const { openSqliteStorage } = await import("./sqlite/storage.js");
  return openSqliteStorage(location === ":memory:" ? undefined : resolve(location));
}
