import type { FoundFile, FoundLine, SearchedFile, SearchQuery } from "../../../ports/search.js";
import { ignore } from "../disk/failures.js";

type Open = (name: string) => Promise<SearchedFile & { close(): void }>;

function linesIn(text: string): number {
  let lines = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

/** Joins the text of many files for one rg to read, and tells afterwards which file each found line came from. */
export class PipedFiles {
  /** The names of the files that could not be read. */
  readonly unread: string[] = [];
  readonly #query: SearchQuery;
  readonly #spans: { name: string; after: number; lines: number }[] = [];

  constructor(query: SearchQuery) {
    this.#query = query;
  }

  async *text(names: readonly string[], open: Open): AsyncGenerator<string> {
    let after = 0;
    for (const name of names) {
      if (this.#query.signal.aborted) return;
      const span = { name, after, lines: 0 };
      this.#spans.push(span);
      const file = await open(name).catch(ignore);
      try {
        if (!file) this.unread.push(name);
        else
          for await (const text of this.#query.textOf(name, file)) {
            span.lines += linesIn(text);
            yield text;
          }
      } catch {
        this.unread.push(name);
      } finally {
        file?.close();
      }
      after += span.lines;
    }
  }

  /** Context that reaches into a neighbouring file is dropped. */
  apart(found: readonly FoundLine[]): FoundFile[] {
    let next = 0;
    return this.#spans.flatMap(({ name, after, lines }) => {
      const own: FoundLine[] = [];
      for (let line = found[next]; line && line.number <= after + lines; line = found[++next])
        if (line.number > after) own.push({ ...line, number: line.number - after });
      const hits = own.filter(({ matches }) => matches);
      const near = ({ number }: FoundLine): boolean =>
        hits.some((hit) => Math.abs(hit.number - number) <= this.#query.context);
      return hits.length > 0 ? [{ name, lines: own.filter((line) => line.matches || near(line)) }] : [];
    });
  }
}
