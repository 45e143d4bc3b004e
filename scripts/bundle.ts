// Bundles the package's own code. Node takes longer to find many small files than to run them.
import { cpSync, rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

const options: BuildOptions = {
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
};

rmSync("dist/chunks", { recursive: true, force: true });
await build({
  ...options,
  // The graph is listed so that it has a fixed path: see src/cli/preload.ts.
  entryPoints: ["src/index.ts", "src/server/index.ts", "src/testing/index.ts", "src/cli/main.ts", "src/graph/graph.ts"],
});
// A child process loads these by their paths: see src/isolation. Built apart, they split none of the chunks above.
await build({ ...options, entryPoints: ["src/isolation/child.ts", "src/**/*.task.ts"] });
cpSync("node_modules/yaml/LICENSE", "dist/chunks/LICENSE-yaml");
// The tables for Chinese, Japanese and Korean PDFs, with their licence: see src/documents/pdf/read-pdf.ts.
cpSync("node_modules/pdfjs-dist/cmaps", "dist/cmaps", { recursive: true });
