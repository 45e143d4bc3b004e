import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  logLevel: "warn",
  plugins: [react()],
  build: {
    outDir: "../../dist/web",
    emptyOutDir: true,
    license: { fileName: "licenses.txt" },
    // The page shares pure functions with modules that also import from Node. Unused, those imports are dropped.
    rolldownOptions: {
      external: [/^node:/],
      treeshake: { moduleSideEffects: "no-external" },
      checks: { moduleLevelDirective: false },
    },
  },
});
