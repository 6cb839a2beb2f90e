import type { PageElement } from "../../ports/browser.js";
import type { LaidOutNode } from "./layout.js";

/** How far from a control, in nodes, its words are looked for. */
const REACH = 150;
const ROW_CHARS = 60;
const ROWS = ["tr", "li", "article"];

/** A frame's nodes, with the stretch of the reading order that each one covers. */
class Surroundings {
  readonly #layout: readonly LaidOutNode[];
  readonly #spans = new Map<LaidOutNode, { from: number; to: number }>();
  /** The text of look-alikes, which tells none of them apart. */
  readonly #mute = new Set<LaidOutNode>();

  constructor(layout: readonly LaidOutNode[], alike: ReadonlySet<LaidOutNode>) {
    this.#layout = layout;
    for (const [at, node] of layout.entries()) {
      this.#spans.set(node, { from: at, to: at + 1 });
      if (alike.has(node) || (node.parent && this.#mute.has(node.parent))) this.#mute.add(node);
    }
    for (const node of layout.toReversed())
      if (node.parent) this.#span(node.parent).to = Math.max(this.#span(node.parent).to, this.#span(node).to);
  }

  /** The words of the control's row, or where it has no row to itself, the words next to it. */
  wordsNear(control: LaidOutNode, twins: readonly (LaidOutNode | undefined)[]): string | undefined {
    const own = this.#span(control);
    for (let around = control.parent; around; around = around.parent) {
      const { from, to } = this.#span(around);
      const before = this.#words(Math.max(from, own.from - REACH), own.from);
      const after = this.#words(own.to, Math.min(to, own.to + REACH));
      const all = [...before, ...after].join(" ");
      if (all === "") continue;
      const shared = twins.some((twin) => twin && this.#span(twin).from >= from && this.#span(twin).from < to);
      if (!shared && (all.length <= ROW_CHARS || ROWS.includes(around.tag))) return all;
      return control.toggle ? (after[0] ?? before.at(-1)) : (before.at(-1) ?? after[0]);
    }
    return undefined;
  }

  /** What the page's author called the control, or the icon in it. */
  markupOf(control: LaidOutNode): string | undefined {
    const { from, to } = this.#span(control);
    const marks = this.#layout.slice(from, Math.min(to, from + REACH)).flatMap(({ markup }) => markup ?? []);
    return marks.slice(0, 2).join(" ") || undefined;
  }

  #span(node: LaidOutNode): { from: number; to: number } {
    return this.#spans.get(node) ?? { from: 0, to: 0 };
  }

  #words(from: number, to: number): string[] {
    return this.#layout
      .slice(from, to)
      .filter((node) => node.tag === "#text" && node.style?.visibility === "visible" && !this.#mute.has(node))
      .flatMap(({ text }) => text.trim() || []);
  }
}

/** Adds what tells a control from the others, to each that has no name or shares it. */
export function withHints(
  elements: readonly PageElement[],
  layout: readonly LaidOutNode[],
  nodeOf: (element: PageElement) => LaidOutNode | undefined,
): PageElement[] {
  const groups = new Map<string, { element: PageElement; node: LaidOutNode }[]>();
  for (const element of elements) {
    const node = nodeOf(element);
    const key = `${element.role} ${element.name}`;
    if (!groups.has(key)) groups.set(key, []);
    if (node) groups.get(key)?.push({ element, node });
  }
  const unclear = [...groups.values()].filter((group) => group.length > 1 || group[0]?.element.name === "");
  if (unclear.length === 0) return [...elements];
  const surroundings = new Surroundings(layout, new Set(unclear.flat().map(({ node }) => node)));
  const hinted = new Map<PageElement, PageElement>();
  for (const group of unclear) {
    const words = group.map(({ node }, at) => surroundings.wordsNear(node, [group[at - 1]?.node, group[at + 1]?.node]));
    for (const [at, { element, node }] of group.entries()) {
      const near = words[at];
      const told = element.name !== "" && near !== undefined && near !== words[at - 1] && near !== words[at + 1];
      hinted.set(element, { ...element, near, markup: told ? undefined : surroundings.markupOf(node) });
    }
  }
  return elements.map((element) => hinted.get(element) ?? element);
}
