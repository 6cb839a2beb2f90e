import { BROWSER_FAULTS, type ListedElement, type PageElement } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";

/** Past this, the refs that were listed longest ago go stale. */
const MAX_REFS = 20_000;

export interface KnownElement extends ListedElement {
  readonly password: boolean;
}

const keyOf = ({ id, role, name }: ListedElement): string => `${id} ${role} ${name}`;

/** Gives each element a ref that no other ever gets. A node that comes to show something else is another element. */
export class Refs {
  readonly #numbers = new Map<string, number>();
  readonly #elements = new Map<number, KnownElement>();
  #issued = 0;

  has(element: ListedElement): boolean {
    return this.#numbers.has(keyOf(element));
  }

  refFor({ id, role, name, states }: PageElement): string {
    const element = { id, role, name, password: states.includes("password") };
    const number = this.#numbers.get(keyOf(element)) ?? ++this.#issued;
    this.#numbers.set(keyOf(element), number);
    this.#elements.delete(number);
    this.#elements.set(number, element);
    for (const [oldest, forgotten] of this.#elements) {
      if (this.#elements.size <= MAX_REFS) break;
      this.#elements.delete(oldest);
      this.#numbers.delete(keyOf(forgotten));
    }
    return `e${number}`;
  }

  elementFor(ref: string): KnownElement {
    const number = Number(/^\s*\[?(?:ref=|@)?e?(\d+)\]?\s*$/i.exec(ref)?.[1]);
    const element = this.#elements.get(number);
    if (element) return element;
    if (number >= 1 && number <= this.#issued) throw new Failure(BROWSER_FAULTS.gone);
    throw new Failure('No element has that ref. Give one from a listing, such as "e12"; browser_snapshot makes one.');
  }

  /** For a browser that has closed. The count goes on, so its refs stay stale in the next one. */
  forgetAll(): void {
    this.#numbers.clear();
    this.#elements.clear();
  }
}
