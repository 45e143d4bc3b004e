import { resolve } from "node:path";
import { defineConfig } from "vitest/config";
import { testFilesByKind } from "./test/support/kinds.js";
import { LongestFirst } from "./test/support/sequencer.js";

export const shared = {
  testTimeout: 300_000,
  hookTimeout: 300_000,
  expect: { poll: { timeout: 30_000 } },
  // A developer's own model or storage must never be reached by a test.
  env: { OPENAI_API_KEY: "", OPENAI_BASE_URL: "", COUNTERSIGN_MODEL: "", COUNTERSIGN_STORAGE: "" },
};

// Each test installs every dependency afresh, and may compile SQLite.
export const packageTests = { include: ["test/package/*.test.ts"], testTimeout: 1_500_000 };

export const files = testFilesByKind();

// These tests reach only loopback, and Node 20 would parse the extra certificates at the start of every child process.
const offline = { env: { ...shared.env, NODE_EXTRA_CA_CERTS: "" } };

// These files share their processes, since importing LangChain takes longer than most of them do.
export const sharingProcesses = { ...offline, isolate: false, unstubEnvs: true, unstubGlobals: true };

// One more worker than the cores of a small machine, since many tests wait for a timer, a lease or a download.
// The projects do not inherit this, or they would ignore --maxWorkers.
export const scheduling = { maxWorkers: 3, sequence: { sequencer: LongestFirst } };

const bundledTasks = { alias: { "./task-program.js": resolve("test/support/bundled-program.ts") } };

const projects = [
  { name: "shared", include: [...files.slow, ...files.fast], ...sharingProcesses, ...bundledTasks },
  { name: "isolated", include: files.isolated, ...offline, ...bundledTasks },
  ...(process.env.COUNTERSIGN_TEST_ALL === "1" ? [{ name: "package", ...packageTests }] : []),
];

export default defineConfig({
  test: {
    ...scheduling,
    globalSetup: "test/support/bundle-first.ts",
    projects: projects.map((project) => ({ test: { ...shared, ...project } })),
  },
});
