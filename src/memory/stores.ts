import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BaseStore } from "@langchain/langgraph";
import type { Storage } from "../storage/storage.js";
import type { MemorySettings } from "./settings.js";

/** A store that is neither loaded nor created until it is needed. */
export interface LazyStore {
  open(): Promise<BaseStore>;
  /** For reading: `undefined` when nothing was ever written. */
  existing(): Promise<BaseStore | undefined>;
}

export interface Stores {
  memory: LazyStore;
  docs: LazyStore;
  close(): Promise<void>;
}

/** The stores that go with a storage. */
export function openStores({ folder }: Storage, settings: MemorySettings): Stores {
  const closers: (() => unknown)[] = [];
  function lazy(name: string): LazyStore {
    const file = folder && join(folder, name);
    let opened: Promise<BaseStore> | undefined;
    const open = (): Promise<BaseStore> =>
      (opened ??= import("./sqlite-store.js")
        .then(async ({ openSqliteStore }) => {
          const store = await openSqliteStore(file ?? ":memory:", settings);
          closers.push(() => store.close());
          return store;
        })
        .catch((error) => {
          opened = undefined;
          throw error;
        }));
    return { open, existing: async () => (opened || (file && existsSync(file)) ? open() : undefined) };
  }
  return {
    memory: lazy("countersign.memory.db"),
    docs: lazy("countersign.docs.db"),
    async close() {
      await Promise.all(closers.splice(0).map((close) => close()));
    },
  };
}
