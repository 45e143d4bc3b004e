import { defineConfig } from "vitest/config";
import { files, scheduling, shared, sharingProcesses } from "../vitest.config.js";

export default defineConfig({ test: { ...shared, ...scheduling, ...sharingProcesses, include: files.fast } });
