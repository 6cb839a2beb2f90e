import type { DocumentsPort } from "../../ports/documents.js";
import type { Lazy } from "../../ports/lazy.js";
import type { SearchedFile } from "../../ports/search.js";
import { concat, count, MIB } from "../common/bytes.js";
import { quote, shorten } from "../common/text.js";
import { type Charset, HOW_TO_NAME } from "./charset.js";
import { isDocument, openDocument, partAt } from "./documents.js";
import { decode, layoutOf } from "./encoding.js";
import { afterBreak, breakMark, WINDOW_BYTES } from "./lines.js";

const MAX_LINE_BYTES = 32 * MIB;
const MAX_NAMED = 5;
const MAX_KINDS = 10;
const CR = 13;

function some(items: readonly string[], most: number): string {
  return shorten(items.slice(0, most).join(", "), 200) + (items.length > most ? " and more" : "");
}

function kindsOf(names: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const name of names) {
    const kind = /[^\\/](\.\w{1,12})$/.exec(name)?.[1]?.toLowerCase() ?? "without an extension";
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  const commonest = [...counts].sort(([a, ofA], [b, ofB]) => ofB - ofA || (a < b ? -1 : 1));
  return some(
    commonest.map(([kind, files]) => `${files} ${kind}`),
    MAX_KINDS,
  );
}

/** Gives a search the text of files as `read_file` would, and remembers what it skipped or had to guess. */
export class SearchText {
  readonly #named: Charset | undefined;
  readonly #binary: string[] = [];
  readonly #overlong: string[] = [];
  readonly #guessed = new Set<string>();
  readonly #documents: Lazy<DocumentsPort> | undefined;
  readonly #signal: AbortSignal;
  readonly #parts = new Map<string, { name: string; line: number }[]>();
  /** Names by what is wrong with them. */
  readonly #unreadable = new Map<string, string[]>();
  readonly #partlyRead: string[] = [];

  constructor(named: Charset | undefined, documents: Lazy<DocumentsPort> | undefined, signal: AbortSignal) {
    this.#named = named;
    this.#documents = documents;
    this.#signal = signal;
  }

  /** The page or sheet that a document's line is on. */
  placeOf(name: string, line: number): string | undefined {
    return partAt(this.#parts.get(name) ?? [], line);
  }

  async *#ofDocument(documents: DocumentsPort, name: string, file: SearchedFile): AsyncGenerator<string> {
    const document = await openDocument(documents, file, this.#signal);
    if ("fault" in document)
      return void this.#unreadable.set(document.fault, [...(this.#unreadable.get(document.fault) ?? []), name]);
    if (document.gaps.length > 0) this.#partlyRead.push(name);
    this.#parts.set(
      name,
      document.parts.map((part) => ({ name: part.name, line: part.line })),
    );
    // A heading keeps its line, but is not the document's own text.
    for (const { body } of document.parts) yield `\n${body}`;
  }

  async *of(name: string, file: SearchedFile): AsyncGenerator<string> {
    const head = await file.read(0, Math.min(file.size || WINDOW_BYTES, WINDOW_BYTES));
    if (this.#documents && (await isDocument(name, head)))
      return yield* this.#ofDocument(await this.#documents(), name, file);
    const layout = await layoutOf(head, this.#named);
    if (!layout) return void this.#binary.push(name);
    const mark = breakMark({ head, layout });
    const textOf = async (parts: readonly Uint8Array[]): Promise<string> => {
      const { text, certain } = await decode(concat(parts), layout);
      if (!certain) this.#guessed.add(name);
      return mark === CR ? text.replace(/\r\n?/g, "\n") : text;
    };
    let [position, chunk] = [head.length, head.subarray(layout.bom.length)];
    let held: Uint8Array[] = [];
    while (position < file.size && chunk.length > 0) {
      // Any line break will do as a cut, and one near the end leaves the least to hold.
      const end = Math.max(...[Math.max(0, chunk.length - 4096), 0].map((at) => afterBreak(chunk, at, mark, layout)));
      if (end > 0) {
        yield await textOf([...held, chunk.subarray(0, end)]);
        held = [chunk.subarray(end)];
      } else if (held.push(chunk) * MIB > MAX_LINE_BYTES + MIB) return void this.#overlong.push(name);
      chunk = await file.read(position, Math.min(MIB, file.size - position));
      position += chunk.length;
    }
    const rest = await textOf([...held, chunk]);
    if (rest !== "") yield rest.endsWith("\n") ? rest : `${rest}\n`;
  }

  notes(): string[] {
    const named = (names: Iterable<string>): string => some([...names].sort().map(quote), MAX_NAMED);
    return [
      this.#binary.length > 0 && `Skipped ${count(this.#binary.length, "binary file")}: ${kindsOf(this.#binary)}.`,
      ...[...this.#unreadable].map(
        ([fault, names]) => `Skipped ${count(names.length, "document")} (${fault}): ${named(names)}.`,
      ),
      this.#partlyRead.length > 0 && `Some text may be missing from ${named(this.#partlyRead)}; read_file says why.`,
      this.#overlong.length > 0 &&
        `Skipped from a line of over ${MAX_LINE_BYTES / MIB} MiB on: ${named(this.#overlong)}.`,
      this.#guessed.size > 0 &&
        `The charset of ${named(this.#guessed)} is not UTF-8 and not certain, so text beyond ASCII may be missed or ` +
          `shown wrong. ${HOW_TO_NAME}`,
    ].filter((note) => note !== false);
  }
}
