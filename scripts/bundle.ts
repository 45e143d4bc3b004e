// Bundles the package's own code. Node takes longer to find many small files than to run them.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type BuildOptions, build } from "esbuild";

const options = {
  outbase: "src",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  packages: "external",
  // The one dependency that is bundled, from its build as ES modules: a saved plan would otherwise load its 70 files.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  platform: "node",
  format: "esm",
  target: "node20.19",
  write: false,
} satisfies BuildOptions;

const program = await build({
  ...options,
  entryPoints: [
    "src/index.ts",
    "src/server/index.ts",
    "src/testing/index.ts",
    "src/cli/main.ts",
    // These are listed so that they have a fixed path: see src/cli/preload.ts.
    "src/graph/graph.ts",
    "src/cli/validate-with-config.ts",
  ],
});
// A child process loads these by their paths: see src/isolation. Built apart, they split none of the chunks above.
const tasks = await build({ ...options, entryPoints: ["src/isolation/child.ts", "src/**/*.task.ts"] });

const files = new Map([...program.outputFiles, ...tasks.outputFiles].map(({ path, contents }) => [path, contents]));
files.set(resolve("dist/chunks/LICENSE-yaml"), readFileSync("node_modules/yaml/LICENSE"));
// The tables for Chinese, Japanese and Korean PDFs, with their licence: see src/documents/pdf/read-pdf.ts.
const CMAPS = "node_modules/pdfjs-dist/cmaps";
for (const name of readdirSync(CMAPS)) files.set(resolve("dist/cmaps", name), readFileSync(join(CMAPS, name)));

// Unchanged files are left alone, since a server or another run of the tests may be loading them.
for (const [path, contents] of files) {
  if (existsSync(path) && readFileSync(path).equals(contents)) continue;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents, { mode: path === resolve("dist/cli/main.js") ? 0o755 : 0o644 });
}
for (const name of readdirSync("dist/chunks")) {
  if (!files.has(resolve("dist/chunks", name))) rmSync(join("dist/chunks", name));
}
