import { structuredPatch, type StructuredPatchHunk } from "diff";
import { count, MIB } from "../common/bytes.js";
import { UTF8 } from "../files/charset.js";
import { decode, layoutOf, lineEndOf } from "../files/encoding.js";
import { sameContent, type Span } from "./net.js";
import type { Side } from "./steps.js";
import { MAX_SHOWN_BYTES } from "./versions.js";

const CONTEXT_LINES = 3;

/** What became of one path. It has `hunks` if it can be written as a patch, and else `remarks` say what there is. */
export interface FileDiff extends Span {
  readonly hunks?: readonly StructuredPatchHunk[];
  readonly remarks: readonly string[];
}

async function asText(bytes: Uint8Array): Promise<{ text: string; remarks: string[] } | undefined> {
  const layout = await layoutOf(bytes);
  if (!layout) return undefined;
  // A patch must keep the BOM of UTF-8.
  const { text, charset, certain, note } = await decode(
    layout.charset === UTF8 ? bytes : bytes.subarray(layout.bom.length),
    layout,
  );
  const loneReturns = lineEndOf(text) === "\r";
  const readAs = [
    charset !== UTF8 && `${charset.name}${certain ? "" : " (a guess)"}`,
    charset === UTF8 && note !== undefined && "UTF-8 with stray bytes",
    loneReturns && "lines that end in CR",
  ].filter(Boolean);
  return {
    text: loneReturns ? text.replaceAll("\r", "\n") : text,
    remarks: readAs.length > 0 ? [`read as ${readAs.join(", ")}, so not fit for patch`] : [],
  };
}

/** Every line out and every line in, which takes no search. */
function replacement(old: string, changed: string): StructuredPatchHunk[] {
  const [removed = [], added = []] = [old, changed].map((text) => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
  const marked = (lines: string[], sign: string): string[] =>
    lines.flatMap((line) =>
      line.endsWith("\n") ? sign + line.slice(0, -1) : [sign + line, "\\ No newline at end of file"],
    );
  const lines = [...marked(removed, "-"), ...marked(added, "+")];
  return [{ oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines }];
}

async function compareContent({ before, after }: Span, timeout: number): Promise<Pick<FileDiff, "hunks" | "remarks">> {
  const [old, changed] = [(await before?.load()) ?? new Uint8Array(), (await after?.load()) ?? new Uint8Array()];
  if (old === "large" || changed === "large") return { remarks: [`over ${MAX_SHOWN_BYTES / MIB} MiB, so not shown`] };
  if (old === "lost" || changed === "lost")
    return {
      remarks: [`can't be shown, since no copy is left of the version ${changed === "lost" ? "after" : "before"}`],
    };
  const [a, b] = [await asText(old), await asText(changed)];
  if (!a || !b)
    return {
      remarks: [
        `binary, ${before && after ? `${old.length} -> ` : ""}${count((after ? changed : old).length, "byte")}`,
      ],
    };
  const remarks = [...new Set([...a.remarks, ...b.remarks])];
  if (a.text === b.text)
    return before && after
      ? { remarks: ["only its encoding or bytes that are no text differ", ...remarks] }
      : { hunks: [], remarks };
  if (a.text === "" || b.text === "") return { hunks: replacement(a.text, b.text), remarks };
  const patch = structuredPatch("", "", a.text, b.text, "", "", { context: CONTEXT_LINES, timeout });
  if (patch) return { hunks: patch.hunks, remarks };
  return {
    hunks: replacement(a.text, b.text),
    remarks: [...remarks, "comparing took too long, so every line is shown"],
  };
}

export function modesDiffer({ before, after }: Span): boolean {
  return before?.mode !== undefined && after?.mode !== undefined && before.mode !== after.mode;
}

const hasContent = (side: Side | undefined): boolean => side?.kind === "file" || side?.kind === "link";

/** Nothing if the span ends as it began. A path that changes its kind is a removal and a creation, as in git. */
export async function* compare(span: Span, timeout: () => number): AsyncGenerator<FileDiff> {
  const { from, to, before, after } = span;
  if (!before && !after) return;
  if (before && after && before.kind !== after.kind) {
    yield* compare({ from, to: from, before }, timeout);
    return yield* compare({ from: to, to, after }, timeout);
  }
  const named = { ...span, from: before ? from : to, to: after ? to : from };
  const patchable = hasContent(before ?? after);
  if (await sameContent(before, after)) {
    if (from !== to || modesDiffer(span)) yield { ...named, hunks: patchable ? [] : undefined, remarks: [] };
  } else if (patchable) yield { ...named, ...(await compareContent(span, timeout())) };
  else yield { ...named, remarks: before?.kind === "other" ? ["no longer in the trash, so not shown"] : [] };
}
