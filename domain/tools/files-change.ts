import * as z from "zod";
import { Failure } from "../../ports/failure.js";
import { type Answer, defineTool, type Spellings, text, type ToolCall } from "../calls/tool.js";
import { count, fromBase64 } from "../common/bytes.js";
import { missing, rewriteFile, trashEntry, type FileContext } from "../files/changes.js";
import { charsetGiven, meansBase64 } from "../files/charset.js";
import { refuseTextFor } from "../files/documents.js";
import { planEdit } from "../files/editing.js";
import { PAGE_CHARS } from "../files/lines.js";
import { namesFolder } from "../paths/names.js";
import { createPace } from "../files/pace.js";
import { createPathLocks } from "../files/path-locks.js";
import { planWrite } from "../files/writing.js";
import { pathRules } from "../paths/path-rules.js";
import { quote } from "../common/text.js";

const MAX_EDITS = 200;
/** The model knows what it asked for, so a real edit's diff is only a check. */
const SHORT_DIFF_CHARS = 4000;

/** Time to copy a large folder to another disk, or to save a large file before it is replaced. */
export const changeDeadlineMs = (): number => 10 * 60_000;

export function fileContextOf(call: ToolCall<"write">): FileContext & { readonly notes: readonly string[] } {
  const notes: string[] = [];
  return {
    ports: call.ports,
    permit: call.permit,
    signal: call.signal,
    locks: call.perHost(createPathLocks),
    notes,
    onNote: (note) => notes.push(note),
    mayChange: (path) =>
      call.authorize({ switches: ["write"], paths: { name: { path, access: "write" } } }).then(
        () => true,
        () => false,
      ),
  };
}

/** Only the summary is audited, since the rest may quote the file. */
export function changed(summary: string, id: string | undefined, ...rest: readonly string[]): Answer {
  const detail = `${summary} Change ${id}.`;
  return { content: [text([detail, ...rest].join("\n"))], detail };
}

export const writeFile = defineTool({
  name: "write_file",
  title: "Write a file",
  description:
    "Creates or overwrites a whole file, making its folders; append adds to its end. " +
    'For a part of a file use edit_file. encoding is a charset, or "base64" for binary content, in pieces with append.',
  effect: "destroy",
  input: z.strictObject({
    path: z.string(),
    content: z.string(),
    append: z.boolean().optional(),
    encoding: z.string().optional(),
    revision: z.string().optional(),
  }),
  unlisted: ["revision"],
  audit: { path: "text", content: "length", append: "text", encoding: "text", revision: "text" },
  switches: ["write"],
  paths: ({ path }) => ({ file: { path, access: "write" } }),
  deadlineMs: changeDeadlineMs,
  async run({ path, content, append = false, encoding, revision }, call) {
    if (namesFolder(pathRules(call.ports.machine.platform), path))
      throw new Failure(`${quote(path)} names a folder. Add the file's name; its folders are made for it.`);
    const given = meansBase64(encoding) ? fromBase64(content) : content;
    const context = fileContextOf(call);
    const { kind, id, bytes, notes } = await rewriteFile(
      context,
      call.paths.file,
      async (old) => {
        if (typeof given === "string" && !given.startsWith("%PDF-")) await refuseTextFor(call.paths.file.path, old);
        return planWrite(old, given, append, encoding);
      },
      revision,
    );
    const verb = kind === "append" ? "Appended to" : kind === "create" ? "Created" : "Overwrote";
    return changed(
      `${verb} ${quote(call.paths.file.path)} (${count(bytes.length, "byte")}).`,
      id,
      ...context.notes,
      ...notes,
    );
  },
});

/** As required strings they may be empty, which for `new_string` deletes. */
const oneEdit: Spellings = {
  shape: { old_string: z.string(), new_string: z.string(), replace_all: z.boolean().optional() },
  toOwn({ old_string: oldText, new_string: newText, replace_all: replaceAll, ...rest }) {
    const { edits = [] } = rest;
    const hasEdits = !Array.isArray(edits) || edits.length > 0;
    if (!oldText && !newText && (!hasEdits || !replaceAll)) return rest;
    if (hasEdits) return "give edits, or old_string and new_string, but not both";
    if (oldText === undefined || newText === undefined) return "old_string and new_string go together";
    return { ...rest, edits: [{ oldText, newText, replaceAll }] };
  },
};

export const editFile = defineTool({
  name: "edit_file",
  title: "Edit a file",
  description:
    "Replaces exact text in a file and answers with a diff. Each oldText must match once, unless replaceAll. " +
    "Edits apply in order, all or none. The charset (encoding) and line ends are kept. dryRun only shows the diff.",
  effect: "destroy",
  input: z.strictObject({
    path: z.string(),
    edits: z
      .array(z.strictObject({ oldText: z.string(), newText: z.string(), replaceAll: z.boolean().nullish() }))
      .min(1)
      .max(MAX_EDITS),
    dryRun: z.boolean().optional(),
    encoding: z.string().optional(),
    revision: z.string().optional(),
  }),
  unlisted: ["revision"],
  spellings: oneEdit,
  audit: { path: "text", edits: "length", dryRun: "text", encoding: "text", revision: "text" },
  switches: ["write"],
  paths: ({ path }) => ({ file: { path, access: "write" } }),
  async run({ edits, dryRun, encoding, revision }, call) {
    const named = await charsetGiven(encoding);
    const context = fileContextOf(call);
    const permit = call.paths.file;
    const { id, before, after, replacements, notes } = await rewriteFile(
      context,
      permit,
      async (old) => {
        if (!old) throw await missing(context, permit);
        await refuseTextFor(permit.path, old);
        const plan = await planEdit(old, permit.path, edits, named, createPace(call.ports.clock, call.signal));
        return dryRun ? { ...plan, content: undefined } : plan;
      },
      revision,
    );
    if (before === after)
      return [
        `${quote(permit.path)} is unchanged: the new text is the same as the old. Line ends are always kept; ` +
          "write_file can change them.",
        ...notes,
      ].join("\n");
    const diff = (await import("../files/short-diff.js")).shortDiff(
      before,
      after,
      dryRun ? PAGE_CHARS : SHORT_DIFF_CHARS,
    );
    const what = `${quote(permit.path)} (${count(replacements, "replacement")})`;
    return dryRun
      ? [`Dry run, nothing written: ${what}.`, ...notes, diff].join("\n")
      : changed(`Edited ${what}.`, id, ...context.notes, ...notes, diff);
  },
});

export const trashFile = defineTool({
  name: "trash_file",
  title: "Move to the trash",
  description:
    "Moves a file, folder or link to the trash, from where undo_change restores it. There is no delete tool.",
  effect: "destroy",
  input: z.strictObject({ path: z.string() }),
  audit: { path: "text" },
  switches: ["write"],
  paths: ({ path }) => ({ entry: { path, access: "remove" } }),
  deadlineMs: changeDeadlineMs,
  async run(_args, call) {
    const context = fileContextOf(call);
    const { id, location } = await trashEntry(context, call.paths.entry);
    return changed(`Moved ${quote(call.paths.entry.path)} to the trash, at ${quote(location)}.`, id, ...context.notes);
  },
});
