import { closest, distance } from "fastest-levenshtein";

/** ` Did you mean "x"?` when a known name is close to the mistyped one, otherwise "". */
export function didYouMean(typed: string, known: readonly string[]): string {
  if (known.length === 0 || typed.length > 200) return "";
  const best = known.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? closest(typed, known);
  const near = distance(typed.toLowerCase(), best.toLowerCase()) <= Math.max(2, typed.length / 3);
  return near ? ` Did you mean "${best}"?` : "";
}
