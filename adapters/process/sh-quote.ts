/** A literal word for a POSIX shell. */
export const shQuote = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;
