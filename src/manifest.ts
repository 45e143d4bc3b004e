import { createRequire } from "node:module";

/** The package's own package.json. It is found by name, since the build moves files. */
export const manifest: { version: string; peerDependencies: Record<string, string> } = createRequire(import.meta.url)(
  "countersign/package.json",
);
