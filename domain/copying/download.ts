import type { Cancel } from "../../ports/clock.js";
import { CARRIES } from "../../ports/copying.js";
import type { PathPermit } from "../../ports/permit.js";
import type { LinkContext } from "../calls/resources.js";
import type { Answer, ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { pathRules } from "../paths/path-rules.js";
import { copyPortOf, downloadRequest, parseRequest, pathBelow, reply } from "./requests.js";

/** A long download is in the audit log again this often. */
const RECORD_HOLDS_MS = 10 * 60_000;
const MAX_REMEMBERED = 5 * CARRIES.entries;

/** The files that the audit log has lately named as read by this link. */
function createRecentReads({ ports: { clock } }: LinkContext): {
  has(path: string): boolean;
  add(paths: readonly string[]): void;
  close(): void;
} {
  const until = new Map<string, number>();
  let cancel: Cancel | undefined;
  return {
    has: (path) => clock.elapsed() < (until.get(path) ?? -Infinity),
    add(paths) {
      if (until.size > MAX_REMEMBERED) until.clear();
      for (const path of paths) until.set(path, clock.elapsed() + RECORD_HOLDS_MS);
      cancel?.();
      cancel = clock.after(RECORD_HOLDS_MS, () => until.clear());
    },
    close: () => cancel?.(),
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
    const reached = [...new Set(paths)].filter((path) => (always || !recent.has(path)) && top.reveals(path));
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
