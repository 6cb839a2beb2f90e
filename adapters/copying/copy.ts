import { realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Entry, Sink, Source } from "../../ports/copying.js";
import { Failure } from "../../ports/failure.js";
import { sweepDrafts } from "../files/disk/drafts.js";
import { explained, ifMissing, ignore, quoted } from "../files/disk/failures.js";
import type { Bridge } from "./bridge.js";
import { pathOf } from "./names.js";
import { Remote } from "./remote.js";
import { DiskSink } from "./sink.js";
import { diskSource } from "./source.js";
import { type Tally, Transfer } from "./transfer.js";

type Kind = Awaited<ReturnType<Source["look"]>>;

export interface Copying {
  readonly bridge: Bridge;
  /** Where drafts on this side are noted, so that the next copy clears what a kill left. */
  readonly stateDir: string;
  readonly signal: AbortSignal;
  readonly tally: Tally;
  readonly tell: (line: string) => void;
}

const lastName = (path: string): string => path.split(/[\\/]/).findLast((step) => step !== "") ?? "";
const isNameless = (typed: string): boolean => ["", ".", "..", "~"].includes(lastName(typed));

/** The spelling decides where a folder goes, never what is there, so that a repeated copy goes to the same place. */
const goesInside = (from: Kind, typed: string, to: Kind): boolean =>
  isNameless(typed) || /[\\/]$/.test(typed) || (from === "file" && to === "folder");

/** `folder/.` means what it holds. */
const meansContents = (typed: string): boolean => /[\\/]\.$/.test(typed);

async function realOf(path: string): Promise<string> {
  return (await realpath(path).catch(ifMissing)) ?? join(await realOf(dirname(path)), basename(path));
}

function requireCopyable(kind: Kind, shown: string): void {
  if (kind === "missing") throw new Failure(`${quoted(shown)} does not exist.`);
  if (kind === "other") throw new Failure(`${quoted(shown)} is neither a file nor a folder.`);
}

async function carry(transfer: Transfer, entries: readonly Entry[], sink: Sink): Promise<void> {
  try {
    await transfer.send(entries, sink);
  } catch (error) {
    await sink.close().catch(ignore);
    throw error;
  }
  await sink.close();
}

/** Resolves to where the copy is. */
export async function download(
  { bridge, stateDir, signal, tally }: Copying,
  from: string,
  to: string,
): Promise<string> {
  const { path, kind } = await new Remote(bridge, from, signal).look();
  requireCopyable(kind, `computer:${path}`);
  const local = (top: string): Source => diskSource(top, () => true, signal);
  let top = await explained(to, realOf(resolve(to)));
  if (!meansContents(from) && goesInside(kind, to, await local(top).look()))
    top = pathOf(top, lastName(isNameless(from) ? path : from));
  await sweepDrafts(stateDir).catch(ignore);
  const transfer = new Transfer(new Remote(bridge, path, signal).source, tally);
  const entries = await transfer.list();
  const needed = (await local(top).look()) === "missing" ? entries : await transfer.missing(entries, local(top));
  await carry(transfer, needed, new DiskSink(top, stateDir, signal));
  return top;
}

export async function upload({ bridge, signal, tally, tell }: Copying, from: string, to: string): Promise<string> {
  const source = diskSource(await explained(from, realOf(resolve(from))), () => true, signal);
  const kind = await source.look();
  requireCopyable(kind, from);
  let there = await new Remote(bridge, to, signal).look();
  if (!meansContents(from) && goesInside(kind, to, there.kind))
    there = await new Remote(bridge, `${there.path}/${basename(resolve(from))}`, signal).look();
  const remote = new Remote(bridge, there.path, signal);
  const transfer = new Transfer(source, tally);
  const entries = await transfer.list();
  const needed = there.kind === "missing" ? entries : await transfer.missing(entries, remote.source);
  if (needed.length > 0) await carry(transfer, needed, await remote.sink(Transfer.extentOf(needed), tell));
  return `computer:${there.path}`;
}
