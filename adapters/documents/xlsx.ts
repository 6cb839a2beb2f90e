import { format, isDateFormat } from "numfmt";
import { at, childrenOf, type Element, isOn, type OfficePackage } from "./office-package.js";
import { inOneCell, MAX_TEXT_CHARS, type Tell } from "./parsing.js";

const MAX_COLUMNS = 16_384;
const DAYS_1900_TO_1904 = 1462;
const UNIX_EPOCH_SERIAL = 25_569;
const DAY_MS = 86_400_000;

/** The formats that files name by number alone. Those that follow the reader's region are given as ISO dates. */
const BUILT_IN: Readonly<Record<string, string>> = {
  ...Object.fromEntries([14, 27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58].map((id) => [id, "yyyy-mm-dd"])),
  ...Object.fromEntries([34, 35, 52, 53, 55, 56].map((id) => [id, "yyyy-mm-dd"])),
  ...Object.fromEntries([5, 6, 37, 38, 41, 42].map((id) => [id, "#,##0;(#,##0)"])),
  ...Object.fromEntries([7, 8, 39, 40, 43, 44].map((id) => [id, "#,##0.00;(#,##0.00)"])),
  1: "0",
  2: "0.00",
  3: "#,##0",
  4: "#,##0.00",
  9: "0%",
  10: "0.00%",
  11: "0.00E+00",
  12: "# ?/?",
  13: "# ??/??",
  15: "d-mmm-yy",
  16: "d-mmm",
  17: "mmm-yy",
  18: "h:mm AM/PM",
  19: "h:mm:ss AM/PM",
  20: "h:mm",
  21: "h:mm:ss",
  22: "yyyy-mm-dd h:mm",
  32: "h:mm",
  33: "h:mm:ss",
  45: "mm:ss",
  46: "[h]:mm:ss",
  47: "mm:ss.0",
  48: "##0.0E+0",
};

const unescaped = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));

/** Leaves out the reading aids (`rPh`) that Japanese text carries. */
const richText = (item: Element | undefined): string =>
  inOneCell(unescaped([item, ...childrenOf(item, "r")].map((run) => at(run, "t")?.text ?? "").join("")));

function columnOf(reference: string): number {
  let column = 0;
  for (const letter of reference.replace(/[^A-Z]/g, "")) column = column * 26 + letter.charCodeAt(0) - 64;
  return Math.min(column, MAX_COLUMNS) - 1;
}

class Cells {
  /** Formulas that no spreadsheet program has worked out yet. */
  uncalculated = 0;
  readonly #strings: string[] = [];
  readonly #formats: (string | undefined)[];
  readonly #from1904: boolean;

  constructor(office: OfficePackage, main: string, workbook: Element) {
    office.linked(main, "sharedStrings", (item) => item.name === "si" && this.#strings.push(richText(item)) > 0);
    const [styles] = office.linked(main, "styles");
    const own = new Map(
      childrenOf(at(styles, "numFmts"), "numFmt").map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]),
    );
    this.#formats = childrenOf(at(styles, "cellXfs"), "xf").map(
      ({ attributes: { numFmtId = "0" } }) => own.get(numFmtId) ?? BUILT_IN[Number(numFmtId)],
    );
    this.#from1904 = isOn(at(workbook, "workbookPr")?.attributes.date1904);
  }

  row(row: Element): string {
    const texts: string[] = [];
    for (const cell of childrenOf(row, "c"))
      texts[cell.attributes.r ? columnOf(cell.attributes.r) : texts.length] = this.#shown(cell);
    return texts.join("\t").trimEnd();
  }

  #shown(cell: Element): string {
    const { t: type = "n", s: style = "0" } = cell.attributes;
    const value = at(cell, "v")?.text ?? "";
    if (type === "inlineStr") return richText(at(cell, "is"));
    if (type === "str" || type === "e") return inOneCell(unescaped(value));
    if (value === "") {
      const formula = at(cell, "f");
      if (formula) this.uncalculated++;
      return formula ? inOneCell(`=${formula.text}`) : "";
    }
    if (type === "s") return this.#strings[Number(value)] ?? "";
    if (type === "b") return isOn(value) ? "TRUE" : "FALSE";
    const number = type === "d" ? Date.parse(value.replace(/Z?$/, "Z")) / DAY_MS + UNIX_EPOCH_SERIAL : Number(value);
    if (Number.isNaN(number)) return inOneCell(value);
    const pattern = this.#formats[Number(style)] ?? "General";
    // "General" would round a long number, such as an order's, to fit a narrow column.
    if (/^(?:general|@|)$/i.test(pattern))
      return type === "d" ? value : String(Number.isInteger(number) ? number : Number(number.toPrecision(15)));
    try {
      const shifted = this.#from1904 && type === "n" && isDateFormat(pattern) && !/\[[hms]+\]/i.test(pattern);
      return inOneCell(format(pattern, shifted ? number + DAYS_1900_TO_1904 : number, { nbsp: false }));
    } catch {
      return inOneCell(value);
    }
  }
}

export function readXlsx(office: OfficePackage, main: string, workbook: Element, tell: Tell): void {
  const cells = new Cells(office, main, workbook);
  const links = office.links(main);
  tell({ remark: "Each row starts with its number, then its cells from column A, between tabs." });
  for (const { attributes } of childrenOf(at(workbook, "sheets"), "sheet")) {
    const part = links.find(({ id }) => id === attributes.id)?.part ?? "";
    const lines: string[] = [];
    let [number, chars] = [0, 0];
    office.tree(part, (row) => {
      if (row.name !== "row") return false;
      number = Number(row.attributes.r ?? number + 1);
      // One long string can fill any number of cells.
      const text = chars > MAX_TEXT_CHARS ? "" : cells.row(row);
      if (text !== "") lines.push(`${number}${isOn(row.attributes.hidden) ? " (hidden)" : ""}\t${text}`);
      chars += text.length;
      return true;
    });
    for (const comments of office.linked(part, "comments"))
      for (const comment of childrenOf(at(comments, "commentList"), "comment"))
        lines.push(`[Note on ${comment.attributes.ref}: ${richText(at(comment, "text"))}]`);
    const hidden = /hidden/i.test(attributes.state ?? "") ? " (hidden)" : "";
    const name = `sheet ${JSON.stringify(unescaped(attributes.name ?? "").slice(0, 100))}${hidden}`;
    tell({ part: { name, text: lines.join("\n") } });
  }
  if (cells.uncalculated > 0) tell({ gap: "Formulas that were saved without a result are shown as =formula." });
}
