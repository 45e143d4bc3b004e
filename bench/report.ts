export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Three significant digits. */
export function figure(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

/** Prints Markdown, as docs/benchmarks.md holds it. */
export function printTable(head: string[], rows: (string | number)[][]): void {
  const line = (cells: (string | number)[]): string =>
    `| ${cells.map((cell) => (typeof cell === "number" ? figure(cell) : cell)).join(" | ")} |`;
  console.log(`${[head, head.map(() => "---"), ...rows].map(line).join("\n")}\n`);
}
