/** Bundles the source before the tests, so that they never run a stale `dist`. */
export async function setup() {
  await import("../../scripts/bundle.js");
}
