import json from "../package.json" with { type: "json" };

/** The package's own package.json, which the build copies in. */
export const manifest: { version: string; peerDependencies: Record<string, string> } = json;
