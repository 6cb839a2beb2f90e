import { Lists } from "./docx-lists.js";
import { at, type Element, isOn, type OfficePackage } from "./office-package.js";
import { inOneCell, NotReadable, type Tell } from "./parsing.js";

// Marks for where a page ends. XML can hold neither character.
const BREAK = "\f";
/** Where a page began when Word last laid the document out. */
const SEEN_BREAK = "\v";

/** Deleted text, settings, a second spelling of what was just given, and reading aids. */
const UNSEEN = new Set(["del", "moveFrom", "pPr", "rPr", "Fallback", "rt"]);
const CHARACTERS = new Map(
  Object.entries({ tab: "\t", ptab: "\t", cr: "\n", noBreakHyphen: "-", lastRenderedPageBreak: SEEN_BREAK }),
);
const NOTES = ["footnote", "endnote", "comment"];

const isSet = (setting: Element | undefined): boolean => setting !== undefined && isOn(setting.attributes.val ?? "1");
const unbroken = (text: string): string => text.replace(/[\f\v]/g, "");

/** Content controls and tracked changes may stand between a table, its rows and their cells. */
const within = (parent: Element, name: string): Element[] =>
  parent.children.flatMap((child) => (child.name === name ? [child] : within(child, name)));

/** A page that began inside a paragraph or row is taken to begin after it, so that a search finds it whole. */
function keptWhole(label: string, text: string): string {
  const before = text.startsWith(SEEN_BREAK) ? SEEN_BREAK : "";
  const rest = text.slice(before.length);
  const after = rest.replace(/[^\v]/g, "").replaceAll(SEEN_BREAK, BREAK);
  return `${before}${label}${rest.replaceAll(SEEN_BREAK, "")}\n${after}`;
}

class Prose {
  readonly #lists: Lists;
  /** For each kind of note, the numbers by id, in the order in which the text refers to them. */
  readonly #numbers = new Map(NOTES.map((kind) => [kind, new Map<string | undefined, number>()]));

  constructor(lists: Lists) {
    this.#lists = lists;
  }

  #mark(kind: string, { attributes: { id } }: Element): string {
    const numbers = this.#numbers.get(kind);
    if (!numbers?.has(id)) numbers?.set(id, numbers.size + 1);
    return `[${kind} ${numbers?.get(id)}]`;
  }

  #row(row: Element): string {
    if (at(row, "trPr", "del")) return "";
    const cells = within(row, "tc").map((cell) => ({ cell, text: this.of(cell) }));
    const line = cells.map(({ cell, text }) => {
      const span = Math.min(Number(at(cell, "tcPr", "gridSpan")?.attributes.val) || 1, 63);
      return inOneCell(unbroken(text)) + "\t".repeat(Math.max(span, 1));
    });
    const [first] = cells;
    const before = first?.text.startsWith(SEEN_BREAK) ? SEEN_BREAK : "";
    const after = !before && cells.some(({ text }) => text !== unbroken(text)) ? BREAK : "";
    return `${before}${line.join("").trimEnd()}\n${after}`;
  }

  #paragraph(paragraph: Element): string {
    const section = at(paragraph, "pPr", "sectPr");
    const before = isSet(at(paragraph, "pPr", "pageBreakBefore")) ? SEEN_BREAK : "";
    const after = section && at(section, "type")?.attributes.val !== "continuous" ? BREAK : "";
    // A deleted paragraph mark joins what is left to the next paragraph.
    if (at(paragraph, "pPr", "rPr", "del")) return this.#inside(paragraph);
    return before + keptWhole(this.#lists.label(paragraph), this.#inside(paragraph)) + after;
  }

  #inside({ children }: Element): string {
    return children.map((child) => this.of(child)).join("");
  }

  of(element: Element): string {
    const { name, attributes } = element;
    if (UNSEEN.has(name) || (name === "r" && isSet(at(element, "rPr", "vanish")))) return "";
    if (name === "t") return element.text.replace(/\r\n?/g, "\n");
    if (name === "p") return this.#paragraph(element);
    if (name === "tr") return this.#row(element);
    if (name === "br") return attributes.type === "page" ? BREAK : "\n";
    if (name === "txbxContent") return `\n${this.#inside(element)}`;
    // A note with a type is only the line above the notes.
    if (NOTES.includes(name))
      return attributes.type ? "" : `${this.#mark(name, element)} ${this.#inside(element).trimStart()}`;
    const kind = NOTES.find((note) => name === `${note}Reference`);
    return kind ? this.#mark(kind, element) : (CHARACTERS.get(name) ?? this.#inside(element));
  }
}

const tidy = (text: string): string =>
  text
    .replace(/\n{3,}/g, "\n\n")
    .replace(/^\n+/, "")
    .trimEnd();

export function readDocx(office: OfficePackage, main: string, document: Element, tell: Tell): void {
  const prose = new Prose(new Lists(office.linked(main, "numbering")[0], office.linked(main, "styles")[0]));
  // Word also marks the page that a typed break began.
  const pages = prose.of(document).split(/[\f\v](?:\n*\v)*/);
  if (pages.length > 1 && pages[0] === "") pages.shift();
  const others = Object.entries({
    header: "headers",
    footer: "footers",
    footnotes: "footnotes",
    endnotes: "endnotes",
    comments: "comments",
  }).map(([type, name]) => {
    const texts = office.linked(main, type).map((part) => tidy(unbroken(prose.of(part))));
    return { name, text: [...new Set(texts)].filter(Boolean).join("\n") };
  });
  const parts = [
    ...pages.map((text, index) => ({ name: `page ${index + 1}`, text: tidy(text) })),
    ...others.filter(({ text }) => text !== ""),
  ];
  const types = office.links(main).map(({ type }) => type);
  if (types.includes("aFChunk")) tell({ gap: "Content that is embedded in another format is left out." });
  else if (types.includes("image") && parts.every(({ text }) => text === ""))
    throw new NotReadable("scanned", "is scanned: it holds pictures with no text, which need OCR");
  tell({ remark: "Pages follow the breaks saved in the file, and may differ from Word's." });
  for (const part of parts) tell({ part });
}
