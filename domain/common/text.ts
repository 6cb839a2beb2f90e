/** Clients drop an answer with more text than this. */
export const MAX_ANSWER_CHARS = 40_000;

const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** The start of a text, at most `max` UTF-16 units long and never half a character. */
export function headOf(text: string, max: number): string {
  if (text.length <= max) return text;
  return text.slice(0, Math.max(0, isLowSurrogate(text.charCodeAt(max)) ? max - 1 : max));
}

/** The end of a text, at most `max` UTF-16 units long and never half a character. */
export function tailOf(text: string, max: number): string {
  if (text.length <= max) return text;
  const start = text.length - Math.max(0, max);
  return text.slice(isLowSurrogate(text.charCodeAt(start)) ? start + 1 : start);
}

export function shorten(text: string, max: number): string {
  return text.length <= max ? text : `${headOf(text, max - 1)}…`;
}

/** Someone else's text inside a message: quoted, on one line, and of a readable length. */
export function quote(text: string): string {
  return `"${shorten(text, 300).replace(/[\u0000-\u001f]/g, (control) => JSON.stringify(control).slice(1, -1))}"`;
}
