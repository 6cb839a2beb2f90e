import { Failure } from "../../ports/failure.js";
import type { Answer } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { pathRules } from "../paths/path-rules.js";
import { copyPortOf, parseRequest, pathBelow, reply, uploadRequest } from "./requests.js";
import { type Extent, Upload, type UploadCall } from "./upload.js";

const MAX_OPEN = 16;

/** A link's uploads, and why the latest few stopped. They end with the link, as all held work does. */
const createUploads = (): { open: Map<string, Upload>; over: [string, string | undefined][] } => ({
  open: new Map(),
  over: [],
});

export async function beginUpload(call: UploadCall, extent: Extent): Promise<Answer> {
  const port = await copyPortOf(call.ports);
  const id = await call.ports.history.newId(call.permit);
  const { open, over } = call.perLink(createUploads);
  if (open.size >= MAX_OPEN) throw new Failure(`${MAX_OPEN} uploads are under way. Try again when one has ended.`);
  const upload: Upload = new Upload(call, port, id, extent, () => {
    open.delete(id);
    if (over.push([id, upload.stopped]) > MAX_OPEN) over.shift();
  });
  open.set(id, upload);
  const detail = `Began upload ${id}: ${count(extent.entries, "entry", "entries")}, ${count(extent.bytes, "byte")}.`;
  return reply({ id }, { detail });
}

export async function continueUpload(call: UploadCall, id: string, typed: string, data: string): Promise<Answer> {
  const request = parseRequest(uploadRequest, typed);
  const { open, over } = call.perLink(createUploads);
  const upload = open.get(id);
  if (upload?.top !== call.paths.top.path || upload.stopped !== undefined) {
    const why = upload?.stopped ?? over.find(([ended]) => ended === id)?.[1] ?? "The agent may have been restarted.";
    throw new Failure(`That upload is not under way. ${why}`);
  }
  if (request.step === "end") {
    const summary = await upload.end("It has ended.");
    return reply({ summary }, { detail: summary });
  }
  if (request.step === "plan") {
    // A repeated copy takes over from one that was killed, whose half file would otherwise wait out its time.
    const rules = pathRules(call.ports.machine.platform);
    const files = request.entries.filter(({ kind }) => kind === "file");
    const keys = files.map(({ name }) => rules.fold(pathBelow(rules, upload.top, name) ?? ""));
    for (const other of open.values())
      if (other !== upload && keys.some((key) => other.planned.has(key)))
        await other.breakOff("A newer upload writes the same files.");
  }
  const problems = await (request.step === "plan"
    ? upload.plan(call, request.entries)
    : upload.put(call, { parts: request.parts, data }));
  const [first] = problems;
  const detail = first ? `${problems.length} not written, such as "${first.name}": ${first.why}` : "Accepted.";
  return reply({ problems }, { onRecord: !first, detail });
}
