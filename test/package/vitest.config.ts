import { defineConfig } from "vitest/config";
import base from "../../vitest.config.js";

// Each test installs every dependency afresh, and may compile SQLite.
export default defineConfig({ test: { ...base.test, include: ["test/package/*.test.ts"], testTimeout: 1_500_000 } });
