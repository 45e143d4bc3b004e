import { defineConfig } from "vitest/config";

// Unlike the other tests, these keep the environment's model. A small one on a CPU takes minutes for a task.
export default defineConfig({ test: { include: ["test/live/*.test.ts"], testTimeout: 1_800_000 } });
