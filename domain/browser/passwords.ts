import { MASKED } from "../../ports/browser.js";

/** A shorter one would be found in every other word. */
const MIN_CHARS = 4;
const MAX_CHARS = 1000;
const MAX_KEPT = 50;

/** What was typed into password fields, which a page may repeat in its text, its console or an address. */
export class Passwords {
  #typed: string[] = [];
  #spellings: string[] = [];

  add(password: string): void {
    if (password.trim().length < MIN_CHARS || password.length > MAX_CHARS) return;
    this.#typed = [...this.#typed.filter((other) => other !== password), password].slice(-MAX_KEPT);
    this.#spellings = [...new Set(this.#typed.flatMap(spellingsOf))].toSorted((a, b) => b.length - a.length);
  }

  readonly hide = (text: string): string =>
    this.#spellings.reduce((rest, spelling) => rest.replaceAll(spelling, MASKED), text);
}

function spellingsOf(password: string): string[] {
  const inForm = new URLSearchParams({ p: password }).toString().slice("p=".length);
  // Through the form's spelling, so that half a surrogate pair can't make the encoders throw.
  const whole = decodeURIComponent(inForm.replaceAll("+", " "));
  const inUrls = [encodeURIComponent(whole), encodeURI(whole)].flatMap((one) => [one, one.replaceAll("'", "%27")]);
  return [password, password.replace(/\s+/g, " ").trim(), JSON.stringify(password).slice(1, -1), inForm, ...inUrls];
}
