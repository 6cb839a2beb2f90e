import * as z from "zod";
import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import { TOO_LARGE_WHOLE } from "../calls/answer.js";
import { defineTool } from "../calls/tool.js";
import { isImport, MAX_WHOLE_BYTES } from "../calls/whole.js";
import { count } from "../common/bytes.js";
import { charsetGiven, meansBase64 } from "../files/charset.js";
import { listPage } from "../files/listing.js";
import { withSuggestion } from "../files/near-miss.js";
import { dataWithNotes, readBytes, readContent, readWhole, withNote } from "../files/reading.js";
import { revisionOf } from "../files/revision.js";
import { searchFolder } from "../files/searching.js";
import { pathRules } from "../paths/path-rules.js";
import { quote, shorten } from "../common/text.js";

const DEFAULT_ENTRIES = 300;

export const readFile = defineTool({
  name: "read_file",
  title: "Read a file",
  description:
    "Reads text (no line numbers), an image, or the text of a PDF, docx or xlsx. A long file comes in pages: " +
    "offset is the first line, from 1, and limit or tail (the last ones) count lines. " +
    'encoding is a charset; with "base64" it reads any file, and offset, from 0, and limit count bytes.',
  effect: "read",
  input: z.strictObject({
    path: z.string(),
    offset: z.int().min(0).optional(),
    limit: z.int().min(1).optional(),
    tail: z.int().min(1).optional(),
    encoding: z.string().optional(),
  }),
  audit: { path: "text", offset: "text", limit: "text", tail: "text", encoding: "text" },
  switches: [],
  paths: ({ path }) => ({ file: { path, access: "read" } }),
  readByProgram: isImport,
  async run(args, call) {
    const asBytes = meansBase64(args.encoding);
    if (args.tail !== undefined && (asBytes || (args.offset ?? args.limit) !== undefined))
      throw new Failure('tail can\'t be combined with offset, limit or "base64". Give tail alone.');
    const named = asBytes ? undefined : await charsetGiven(args.encoding);
    const permit = call.paths.file;
    let file: OpenFile | undefined;
    try {
      file = await call.ports.fs.open(permit);
      const revision = call.isNewerSandbox && (await revisionOf(file));
      const answer = await (call.whole
        ? readWhole(file, permit.path)
        : asBytes
          ? readBytes(file, args)
          : readContent(call.ports, file, permit.path, args, named, () => call.signal));
      return revision ? withNote(answer, `Revision ${revision}.`) : answer;
    } catch (error) {
      throw await withSuggestion(call.ports, permit, error);
    } finally {
      file?.close();
    }
  },
});

export const listDir = defineTool({
  name: "list_dir",
  title: "List a folder",
  description:
    'Lists a folder as JSON [{name, kind, size, modified}]; links are kind "other". ' +
    "depth (default 1) adds subfolders, level by level. For the next page, offset skips entries.",
  effect: "read",
  input: z.strictObject({
    path: z.string(),
    depth: z.int().min(1).optional(),
    offset: z.int().min(0).optional(),
    limit: z.int().min(1).optional(),
  }),
  audit: { path: "text", depth: "text", offset: "text", limit: "text" },
  switches: [],
  paths: ({ path }) => ({ folder: { path, access: "read" } }),
  readByProgram: isImport,
  async run({ depth = 1, offset = 0, limit = DEFAULT_ENTRIES }, { ports, paths, signal, whole }) {
    try {
      const { rows, more, closed, passed } = await listPage(ports.fs, pathRules(ports.machine.platform), paths.folder, {
        depth,
        offset,
        ...(whole ? { limit: Infinity, maxChars: MAX_WHOLE_BYTES } : { limit }),
        signal,
      });
      if (whole && more) throw new Failure(TOO_LARGE_WHOLE);
      return dataWithNotes(`[${rows.join(",")}]`, [
        more &&
          `${count(rows.length, "entry", "entries")} shown, and there are more. ` +
            `Continue with offset ${offset + rows.length}.`,
        passed.length > 0 && `Not entered: ${shorten(passed.map(quote).join(", "), 200)}. Give one as path to list it.`,
        closed.length > 0 &&
          `${count(closed.length, "folder")} could not be opened: ${shorten(closed.map(quote).join(", "), 600)}.`,
      ]);
    } catch (error) {
      throw await withSuggestion(ports, paths.folder, error);
    }
  },
});

export const searchFiles = defineTool({
  name: "search_files",
  title: "Search files",
  description:
    "Finds lines matching pattern (a regex) in a folder or file, as file:line:text, " +
    'or file names if there is no pattern. glob picks files: "*.ts", "src/**/*.{js,css}", "!*.md". ' +
    "Reads PDF, docx and xlsx too. Skips other binary files, and those in .gitignore unless includeIgnored. " +
    "limit defaults to 100. encoding is a charset.",
  effect: "read",
  input: z.strictObject({
    path: z.string(),
    pattern: z.string().optional(),
    glob: z.string().optional(),
    ignoreCase: z.boolean().optional(),
    context: z.int().min(0).max(50).optional(),
    limit: z.int().min(1).optional(),
    includeIgnored: z.boolean().optional(),
    encoding: z.string().optional(),
  }),
  audit: {
    path: "text",
    pattern: "text",
    glob: "text",
    ignoreCase: "text",
    context: "text",
    limit: "text",
    includeIgnored: "text",
    encoding: "text",
  },
  switches: [],
  paths: ({ path }) => ({ place: { path, access: "read" } }),
  async run(args, { ports, paths, signal }) {
    try {
      return await searchFolder(ports, paths.place, args, signal);
    } catch (error) {
      throw await withSuggestion(ports, paths.place, error);
    }
  },
});
