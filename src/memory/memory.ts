import type { BaseStore } from "@langchain/langgraph";
import { Experiences } from "./experience.js";
import { Facts } from "./facts.js";
import type { MemorySettings } from "./settings.js";
import type { Stores } from "./store-types.js";

/** One user's long-term memory. */
export interface Memory {
  facts: Facts;
  experiences: Experiences;
}

/** It lives in the store that the settings name, or else the graph's, or else ours. Nothing is opened here. */
export function memoryOf(userId: string, settings: MemorySettings, stores: Stores, graphStore?: BaseStore): Memory {
  const given = settings.store ?? graphStore;
  const store = given ? { open: async () => given, existing: async () => given } : stores.memory;
  const owner = { store, settings, userId };
  return { facts: new Facts(owner), experiences: new Experiences(owner) };
}
