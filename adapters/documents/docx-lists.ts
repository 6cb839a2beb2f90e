import { at, childrenOf, type Element } from "./office-package.js";

const LEVELS = 9;
const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});
const MAX_SPELLED = 3999;

const valueAt = (parent: Element | undefined, ...path: string[]): string | undefined =>
  at(parent, ...path)?.attributes.val;
const withId = (parent: Element | undefined, name: string, key: string, id: unknown): Element | undefined =>
  parent?.children.find((child) => child.name === name && child.attributes[key] === String(id));

function roman(number: number): string {
  const found = ROMAN.find(([, worth]) => worth <= number);
  return found ? found[0] + roman(number - found[1]) : "";
}

function spelled(number: number, style = ""): string {
  if (style === "decimalZero") return String(number).padStart(2, "0");
  if (!/Roman|Letter/.test(style) || !(number >= 1 && number <= MAX_SPELLED)) return String(number);
  const letters = style.endsWith("Roman")
    ? roman(number)
    : String.fromCharCode(97 + ((number - 1) % 26)).repeat(Math.ceil(number / 26));
  return style.startsWith("upper") ? letters.toUpperCase() : letters;
}

/** Counts list items and numbered headings. The file holds only the rules, and people cite "clause 4.2". */
export class Lists {
  readonly #numbering: Element | undefined;
  readonly #styles: Map<string | undefined, Element>;
  readonly #counts = new Map<Element, number[]>();
  readonly #begun = new Set<string>();

  constructor(numbering: Element | undefined, styles: Element | undefined) {
    this.#numbering = numbering;
    this.#styles = new Map(childrenOf(styles, "style").map((style) => [style.attributes.styleId, style]));
  }

  #setting(paragraph: Element, name: string): string | undefined {
    let value = valueAt(paragraph, "pPr", "numPr", name);
    let id = valueAt(paragraph, "pPr", "pStyle");
    // Styles can be based on each other in a circle.
    for (let step = 0; value === undefined && id !== undefined && step < 20; step++) {
      value = valueAt(this.#styles.get(id), "pPr", "numPr", name);
      id = valueAt(this.#styles.get(id), "basedOn");
    }
    return value;
  }

  /** What stands before the paragraph's text. Ask once for each paragraph, in order. */
  label(paragraph: Element): string {
    const id = this.#setting(paragraph, "numId");
    const list = id === undefined ? undefined : withId(this.#numbering, "num", "numId", id);
    const rules = list && withId(this.#numbering, "abstractNum", "abstractNumId", valueAt(list, "abstractNumId"));
    if (!rules) return "";
    const depth = Math.min(Math.max(Number(this.#setting(paragraph, "ilvl")) || 0, 0), LEVELS - 1);
    const override = (level: number): Element | undefined => withId(list, "lvlOverride", "ilvl", level);
    const rule = (level: number, name: string): string | undefined =>
      valueAt(at(override(level), "lvl") ?? withId(rules, "lvl", "ilvl", level), name);
    const first = (level: number): number => Number(rule(level, "start") ?? 1);

    const counts = (this.#counts.get(rules) ?? []).slice(0, depth + 1);
    const restart = this.#begun.has(`${id} ${depth}`) ? undefined : valueAt(override(depth), "startOverride");
    this.#begun.add(`${id} ${depth}`);
    counts[depth] = restart === undefined ? (counts[depth] ?? first(depth) - 1) + 1 : Number(restart);
    this.#counts.set(rules, counts);

    const label =
      rule(depth, "numFmt") === "bullet"
        ? "•"
        : rule(depth, "lvlText")?.replace(/%([1-9])/g, (_, digit: string) => {
            const level = Number(digit) - 1;
            return spelled(counts[level] ?? first(level), rule(level, "numFmt"));
          });
    return label ? `${"  ".repeat(depth)}${label} ` : "";
  }
}
