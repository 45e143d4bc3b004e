import { closest, distance } from "fastest-levenshtein";

const LONGEST_NAME = 200;

/** ` Did you mean "x"?` when a known name is close to the mistyped one, otherwise "". */
export function didYouMean(typed: string, known: readonly string[]): string {
  const names = known.filter((name) => name.length <= LONGEST_NAME);
  if (names.length === 0 || typed.length > LONGEST_NAME) return "";
  const best = names.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? closest(typed, names);
  const near = distance(typed.toLowerCase(), best.toLowerCase()) <= Math.max(2, typed.length / 3);
  return near ? ` Did you mean "${best}"?` : "";
}
