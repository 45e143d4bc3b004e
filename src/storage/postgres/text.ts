/** Postgres text holds neither NUL nor a lone surrogate, so both are escaped as in JSON. Ordinary names stay as they are. */
export function escapeText(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

export function unescapeText(stored: string): string {
  return JSON.parse(`"${stored}"`);
}
