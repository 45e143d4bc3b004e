/** Bundles the source once, as vitest starts, so that no build is needed first. A rerun in watch mode does not repeat it. */
export async function setup() {
  await import("../../scripts/bundle.js");
}
