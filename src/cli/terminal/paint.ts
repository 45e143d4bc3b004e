export type Paint = (text: string) => string;

function style(on: number, off: number): Paint {
  return (text) => (text === "" ? "" : `\x1b[${on}m${text}\x1b[${off}m`);
}

/** Views always paint. The output drops the colour where a stream shows none. */
export const paint = {
  plain: (text: string): string => text,
  bold: style(1, 22),
  dim: style(2, 22),
  red: style(31, 39),
  green: style(32, 39),
  yellow: style(33, 39),
  cyan: style(36, 39),
};
