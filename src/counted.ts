/** Such as "1 step" or "1,200 calls". A short number is left alone, since the first use of a locale is slow. */
export function counted(count: number, noun: string): string {
  return `${count < 1000 ? count : count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
