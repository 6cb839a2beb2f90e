// JSON.stringify looks at each character of a text, which is most of what it costs to carry a file. Base64 needs no
// escaping, so it is set aside while its message is serialized, and then copied into the bytes.

const MIN_CHARS = 64 * 1024;
/** Deep enough for a call's arguments and an answer's parts. */
const MAX_DEPTH = 4;
/** For a message that is serialized, and then cancelled before it is sent. */
const FORGET_MS = 10_000;

const waiting = new Map<string, { text: string; timer: NodeJS.Timeout }>();

/** The decoder passes over what is not base64, so only clean text gives the full length. */
const isBase64 = (text: string): boolean =>
  text.length % 4 === 0 && Buffer.from(text, "base64").length === Buffer.byteLength(text, "base64");

class Aside {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toJSON(): string {
    const token = crypto.randomUUID();
    waiting.set(token, { text: this.#text, timer: setTimeout(() => waiting.delete(token), FORGET_MS).unref() });
    return token;
  }
}

/** The message, ready to be serialized. Its JSON must then go through `withBulk`. */
export function withoutBulk(value: unknown, depth = 0): unknown {
  if (typeof value === "string") return value.length >= MIN_CHARS && isBase64(value) ? new Aside(value) : value;
  if (typeof value !== "object" || value === null || depth === MAX_DEPTH) return value;
  let copy: object | undefined;
  for (const [key, inner] of Object.entries(value)) {
    const lighter = withoutBulk(inner, depth + 1);
    if (Object.is(lighter, inner)) continue;
    copy ??= Array.isArray(value) ? [...value] : { ...value };
    Reflect.set(copy, key, lighter);
  }
  return copy ?? value;
}

/** The text with what was set aside back in it, as UTF-8 if there was any. */
export function withBulk(json: string): string | Buffer {
  if (waiting.size === 0) return json;
  const pieces = json.split(/(?<=")([\da-f-]{36})(?=")/).map((piece) => {
    const aside = waiting.get(piece);
    clearTimeout(aside?.timer);
    waiting.delete(piece);
    return aside?.text ?? piece;
  });
  const bytes = Buffer.allocUnsafe(pieces.reduce((total, piece) => total + Buffer.byteLength(piece), 0));
  pieces.reduce((offset, piece) => offset + bytes.write(piece, offset), 0);
  return bytes;
}
