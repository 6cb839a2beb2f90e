import { MASKED } from "../../ports/browser.js";

/** A shorter one would be found in every other word. */
const MIN_CHARS = 4;
const MAX_CHARS = 1000;
const MAX_KEPT = 50;

/** What was typed into password fields, which a page may repeat in its text, its console or an address. */
export class Passwords {
  readonly #patterns = new Map<string, RegExp>();

  add(typed: string): void {
    const password = typed.trim();
    if (password.length < MIN_CHARS || password.length > MAX_CHARS) return;
    this.#patterns.delete(password);
    this.#patterns.set(password, patternOf(password));
    if (this.#patterns.size > MAX_KEPT) this.#patterns.delete(this.#patterns.keys().next().value as string);
  }

  /** The longest comes first, since a mistyped password is often the start of the right one. */
  readonly hide = (text: string): string =>
    [...this.#patterns]
      .toSorted(([one], [other]) => other.length - one.length)
      .reduce((rest, [, pattern]) => rest.replace(pattern, MASKED), text);
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** As it is, in JSON, or in an address, where any of its characters may be escaped. */
function patternOf(password: string): RegExp {
  const inAddress = Array.from(password, (character) => {
    const bytes = Array.from(new TextEncoder().encode(character), (byte) => byte.toString(16).padStart(2, "0"));
    const escaped = `%${bytes.join("%")}`;
    return `(?:${escaped}|${escaped.toUpperCase()}|${character === " " ? "[ +]" : literal(character)})`;
  });
  return new RegExp(`${literal(JSON.stringify(password).slice(1, -1))}|${inAddress.join("")}`, "g");
}
