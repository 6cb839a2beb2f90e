import type { Cancel } from "../../ports/clock.js";
import { CARRIES } from "../../ports/copying.js";
import type { PathPermit } from "../../ports/permit.js";
import type { LinkContext } from "../calls/resources.js";
import type { Answer, ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { pathRules } from "../paths/path-rules.js";
import { copyPortOf, downloadRequest, parseRequest, pathBelow, reply } from "./requests.js";

/** A long download is in the audit log again this often. */
const RECORD_HOLDS_MS = 60_000;
const MAX_REMEMBERED = 20 * CARRIES.entries;

/** The files that the audit log has just named as read by this link. */
function createRecentReads({ ports }: LinkContext): { paths: Set<string>; add(more: string[]): void; close(): void } {
  const paths = new Set<string>();
  let cancel: Cancel | undefined;
  const close = (): void => {
    cancel?.();
    cancel = undefined;
    paths.clear();
  };
  return {
    paths,
    close,
    add(more) {
      if (paths.size > MAX_REMEMBERED) close();
      cancel ??= ports.clock.after(RECORD_HOLDS_MS, close);
      for (const path of more) paths.add(path);
    },
  };
}

/** One step of reading a file or folder. No step depends on an earlier one, so each is decided afresh. */
export async function download(call: ToolCall, top: PathPermit<"read">, typed: string): Promise<Answer> {
  const request = parseRequest(downloadRequest, typed);
  const source = (await copyPortOf(call.ports)).source(top, call.signal);
  if (request.step === "look") return reply({ path: top.path, kind: await source.look() }, { detail: "Looked it up." });
  if (request.step === "list") {
    const page = await source.list(request.after);
    return reply(page, { detail: `Listed ${count(page.entries.length, "entry", "entries")}.` });
  }
  const rules = pathRules(call.ports.machine.platform);
  const recent = call.perLink(createRecentReads);
  const recording = (named: readonly { name: string }[], always: boolean): Omit<Answer, "content"> => {
    const paths = named.flatMap(({ name }) => pathBelow(rules, top.path, name) ?? []);
    const reached = [...new Set(paths)].filter((path) => (always || !recent.paths.has(path)) && top.reveals(path));
    recent.add(reached);
    return { reached, onRecord: !always && reached.length === 0, detail: `Read ${count(reached.length, "file")}.` };
  };
  if (request.step === "sums") return reply({ sums: await source.sums(request.files) }, recording(request.files, true));
  const { data, ...rest } = await source.read(request.parts);
  const record = recording(rest.parts, false);
  if (rest.problems.length === 0) return reply(rest, record, data);
  const detail = `${record.detail} ${rest.problems.length} could not be read: ${rest.problems[0]?.why}`;
  return reply(rest, { ...record, onRecord: false, detail }, data);
}
