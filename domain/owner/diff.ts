import { Failure } from "../../ports/failure.js";
import type { Change } from "../../ports/history.js";
import { uncoveredWords } from "../checkpoints/findings.js";
import { chunksOf, count } from "../common/bytes.js";
import { quote } from "../common/text.js";
import { compare, type FileDiff } from "../diff/compare.js";
import { netSpans, Tracks } from "../diff/net.js";
import { type Step, STEP_READERS } from "../diff/steps.js";
import { type DiffContext, Versions } from "../diff/versions.js";
import { splitPath } from "../paths/names.js";
import { contains, type PathRules, pathRules } from "../paths/path-rules.js";
import { catchUpHistory } from "./changes.js";
import { knownLink } from "./known-link.js";
import { OWNER, ownerPathPermit } from "./owner-permit.js";
import type { OwnerPorts } from "./owner-ports.js";

/** The search for one file's shortest diff, and what is left for each once all have had their share. */
const COMPARE_MS = { file: 2000, all: 20_000, late: 20 };

export interface DiffQuery extends Pick<DiffContext, "hashOf"> {
  readonly id?: string;
  readonly since?: number;
  readonly sandbox?: string;
  /** The folder from which a file tool's path is best named. */
  readonly projectOf: (path: string) => string;
}

/** Changes come first, oldest first. Then comes the folder that the files' names start from, and then the files. */
export type DiffPart =
  | { readonly change: Change; readonly notes: readonly string[] }
  | { readonly folder: string }
  | { readonly file: FileDiff };

function linkMeant({ config }: OwnerPorts, typed: string, changes: readonly Change[]): string {
  return knownLink(typed, config.read(), [...new Set(changes.map(({ link }) => link))]);
}

/** The changes to show, and all that were read on the way to them. Both are oldest first. */
async function choose(ports: OwnerPorts, query: DiffQuery): Promise<{ shown: Change[]; read: Change[] }> {
  const { since, sandbox } = query;
  const id = query.id?.trim().toLowerCase();
  const stands = (change: Change): boolean =>
    (change.undoneAt === undefined || change.left !== undefined) && change.kind in STEP_READERS;
  const read: Change[] = [];
  for await (const change of ports.history.newestFirst(OWNER)) {
    read.push(change);
    if (sandbox === undefined && since === undefined && (id === undefined ? stands(change) : change.id === id)) break;
  }
  read.reverse();
  const link = sandbox === undefined ? undefined : linkMeant(ports, sandbox, read);
  const own = read.filter((change) => link === undefined || change.link === link);
  if (since !== undefined) return { read, shown: own.filter((each) => stands(each) && Date.parse(each.at) >= since) };
  if (id === undefined) return { read, shown: own.filter(stands).slice(-1) };
  const shown = own.filter((change) => change.id === id);
  if (shown.length > 0) return { read, shown };
  const by = link === undefined ? "" : ` by ${link}`;
  throw new Failure(`There is no change ${quote(id)}${by}. \`intentic-host changes\` lists their ids.`);
}

function doubtsAbout({ command }: Change): string[] {
  return [
    ...(command?.unsure ? ["may include your own edits, made while the command ran unattended"] : []),
    ...(command?.overlapped ? ["may include the work of another command that ran at the same time"] : []),
  ];
}

function notesOn(change: Change): string[] {
  const { head, uncovered = [], uncoveredCount = 0 } = change.command ?? {};
  const unlisted = uncoveredCount - uncovered.length;
  return [
    ...(change.kind in STEP_READERS ? [] : ["This kind of change has no diff of its own."]),
    ...doubtsAbout(change).map((doubt) => `It ${doubt}.`),
    ...(head ? [`HEAD moved from ${head.from} to ${head.to}.`] : []),
    ...uncovered.map(({ path, why }) => `Changed, but not covered (${uncoveredWords(why)}): ${path}`),
    ...(unlisted > 0 ? [`Changed, but not covered: ${count(unlisted, "more path")}`] : []),
  ];
}

/** Empty for folders on different drives. */
function commonFolder(rules: PathRules, folders: readonly string[]): string {
  let common = folders[0] ?? "";
  while (!folders.every((folder) => contains(rules, common, folder))) {
    const { folder } = splitPath(rules, common);
    if (folder.length >= common.length || !common.includes(rules.separator)) return "";
    common = folder;
  }
  return common;
}

function contextOf(ports: OwnerPorts, { hashOf }: DiffQuery): DiffContext {
  async function* read(path: string): AsyncGenerator<Uint8Array> {
    const file = await ports.fs.open(await ownerPathPermit(ports.paths, path, "read"));
    try {
      yield* chunksOf(file);
    } finally {
      file.close();
    }
  }
  return { ports, permit: OWNER, read, hashOf };
}

async function diffsOf(steps: readonly Step[], timeout: () => number): Promise<FileDiff[]> {
  const { spans, interleaved } = await netSpans(steps, timeout);
  const doubts = [...new Set(steps.flatMap(({ change }) => doubtsAbout(change)))];
  const files: FileDiff[] = [];
  for (const span of spans) for await (const file of compare(span, timeout)) files.push(file);
  return files.map((file, index) => {
    const part = spans.length > 1 && files.length > 1 ? `part ${index + 1} of ${files.length}: ` : "";
    const others = interleaved ? [`${part}what anyone else changed in between is left out`] : [];
    return { ...file, remarks: [...file.remarks, ...others, ...doubts] };
  });
}

/** What the chosen changes did, a file at a time. */
export async function* diffAsOwner(ports: OwnerPorts, query: DiffQuery): AsyncGenerator<DiffPart> {
  await catchUpHistory(ports);
  const { shown, read } = await choose(ports, query);
  const rules = pathRules(ports.machine.platform);
  const context = contextOf(ports, query);
  const versions = new Versions(context, read);
  const tracks = new Tracks(rules);
  const projects = new Set<string>();
  for (const change of shown) {
    const notes = notesOn(change);
    // By its id a change is shown whole, whatever has been undone.
    const left = query.id === undefined && change.left ? new Set(change.left) : undefined;
    if (left) notes.push("Only what is not undone is shown.");
    let place = 0;
    try {
      for await (const step of STEP_READERS[change.kind]?.(context, versions, change) ?? []) {
        if (left && !left.has(place++)) continue;
        tracks.add(step);
        if (change.command) projects.add(change.path);
        else
          for (const path of [change.kind === "trash" ? change.path : step.path, step.to ?? []].flat())
            projects.add(query.projectOf(path));
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      notes.push(`What it changed can't be shown. ${error.message}`);
    }
    yield { change, notes };
  }
  if (projects.size > 0) yield { folder: commonFolder(rules, [...projects]) };
  let spentMs = 0;
  const timeout = (): number => (spentMs < COMPARE_MS.all ? COMPARE_MS.file : COMPARE_MS.late);
  for (const steps of tracks.sorted()) {
    // The time that a pager keeps the output waiting does not count.
    const start = ports.clock.now();
    const files = await diffsOf(steps, timeout);
    spentMs += ports.clock.now() - start;
    for (const file of files) yield { file };
  }
}
