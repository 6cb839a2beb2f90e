import { type Download, DOWNLOAD_LIMITS } from "../../ports/browser-files.js";
import type { Browser } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import { isFault } from "../../ports/fs.js";
import type { PathPermit } from "../../ports/permit.js";
import type { ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { headOf, quote } from "../common/text.js";
import { TIMED_OUT, unlessAborted, within } from "../common/time.js";
import { rewriteFile } from "../files/changes.js";
import { createPathLocks } from "../files/path-locks.js";

/** In the first allowed folder. At its top, a site could plant a file that a build tool would run. */
const FOLDER = "browser-downloads";
const WAIT_MS = 30_000;
/** Four bytes a character would still fit a file name's 255. */
const STEM_CHARS = 55;
const HOW_TO_SAVE = "The next browser action saves it, such as selecting the current tab with browser_tabs.";
const ENDINGS = {
  broken: "It broke off: the server or the network failed, or the disk is full.",
  "too large": `Downloads are limited to ${DOWNLOAD_LIMITS.bytes / 1024 ** 3} GiB at a time. Fetch it with a command.`,
};

/** One visible name that is plain on every system and in a shell. Later copies are numbered. */
export function safeName(suggested: string, copy: number = 1): string {
  const plain = suggested
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}._+-]+/gu, "_")
    .replace(/^[._+-]+|[._]+$/g, "");
  const ending = /(\.tar)?\.[a-z\d]{1,12}$/i.exec(plain)?.[0] ?? "";
  const stem = headOf(plain.slice(0, plain.length - ending.length), STEM_CHARS).replace(/[._]+$/, "") || "download";
  const isDevice = /^(con|prn|aux|nul|(com|lpt)[\d¹²³])($|\.)/i.test(stem);
  // Windows follows these as soon as their folder is shown.
  const defused = /^\.(lnk|url|scf)$/i.test(ending) ? ".download" : "";
  return `${isDevice ? "_" : ""}${stem}${copy > 1 ? `-${copy}` : ""}${ending}${defused}`;
}

async function freePlace(call: ToolCall, suggested: string): Promise<PathPermit<"write", "write">> {
  const { folder } = (
    await call.authorize({ switches: ["write"], paths: { folder: { path: FOLDER, access: "read" } } })
  ).paths;
  const taken = new Set<string>();
  try {
    for await (const { name } of call.ports.fs.list(folder, folder.path)) taken.add(name.toLowerCase());
  } catch (error) {
    if (!isFault(error, "missing")) throw error;
  }
  let copy = 1;
  while (taken.has(safeName(suggested, copy).toLowerCase())) copy++;
  const path = `${FOLDER}/${safeName(suggested, copy)}`;
  return (await call.authorize({ switches: ["write"], paths: { file: { path, access: "write" } } })).paths.file;
}

async function save(call: ToolCall, download: Download, onNote: (note: string) => void): Promise<string> {
  const { ports, signal } = call;
  const permit = await freePlace(call, download.name);
  const context = { ports, signal, permit, onNote, locks: call.perHost(createPathLocks) };
  const { id } = await rewriteFile(context, permit, async (old) => {
    if (old) throw new Failure(`${quote(permit.path)} appeared meanwhile, and was left as it is. Download it again.`);
    return { kind: "create", content: download.content() };
  });
  return `Downloaded ${quote(permit.path)} (${count(download.receivedBytes, "byte")}). Change ${id}.`;
}

/**
 * Saves or discards what the browser has downloaded, and resolves to a sentence for each file saved.
 * A call that only looks saves nothing: it is not on record as a change.
 */
export async function settleDownloads(
  call: ToolCall,
  browser: Browser,
  note: (note: string) => void,
): Promise<string[]> {
  const { clock } = call.ports;
  const until = clock.elapsed() + WAIT_MS;
  const saved: string[] = [];
  for (const download of browser.downloads?.() ?? []) {
    const subject = `The download of ${quote(safeName(download.name))}`;
    try {
      if (call.permit.granted.includes("screen") && (await call.effectiveGrant()).switches.write === "on") {
        note(`${subject} is not saved yet. ${HOW_TO_SAVE}`);
        continue;
      }
      await call.authorize({ switches: ["write"], paths: {} });
      const wait = Math.max(1, until - clock.elapsed());
      const ending = await within(clock, wait, unlessAborted(download.ended, call.signal));
      if (ending === undefined) break;
      if (ending === TIMED_OUT) {
        note(`${subject} is still running, at ${count(download.receivedBytes, "byte")}. ${HOW_TO_SAVE}`);
        continue;
      }
      if (ending !== "complete") throw new Failure(ENDINGS[ending]);
      saved.push(await save(call, download, note));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      note(`${subject} was not kept. ${error.message}`);
    }
    await download.discard();
  }
  return saved;
}
