import { constants } from "node:fs";
import { open, readdir, unlink } from "node:fs/promises";
import { join } from "node:path";
import type { CDPSession, Protocol } from "puppeteer-core";
import { type Download, DOWNLOAD_LIMITS } from "../../ports/browser-files.js";
import type { BrowserRules } from "../../ports/browser.js";
import { codeOf, Failure } from "../../ports/failure.js";
import { attempt, ignore } from "./deadline.js";

/** A profile folder as we see it, and as its browser does. */
export interface Profile {
  readonly outside: string;
  readonly inside: string;
}

type Ending = Awaited<Download["ended"]>;

interface Held extends Download {
  receivedBytes: number;
  end(how: Ending): void;
}

const ARRIVING = ".crdownload";
const STAGED_NAME = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}(\.crdownload)?$/i;
const CANCEL_MS = 2000;

/** A confined browser can put anything under the name, and can go on writing to it. */
export async function* stagedContent(path: string): AsyncGenerator<Uint8Array> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    (error: unknown) => {
      throw new Failure(`The browser's copy of it can't be read (${codeOf(error)}).`);
    },
  );
  try {
    const stats = await file.stat();
    if (!stats.isFile() || stats.size > DOWNLOAD_LIMITS.bytes)
      throw new Failure("The browser's copy of it is not a regular file within the size limit.");
    if (stats.size > 0)
      yield* file.createReadStream({ end: stats.size - 1, highWaterMark: 1024 ** 2, autoClose: false });
  } finally {
    await file.close();
  }
}

/**
 * Has downloads arrive at the top of the profile folder, under the browser's own ids. A confined browser could swap
 * a folder below the top for a link. Resolves to what lists them.
 */
export async function holdDownloads(
  root: CDPSession,
  profile: Profile,
  rules: BrowserRules,
  closed: Promise<void>,
): Promise<() => readonly Download[]> {
  const held = new Map<string, Held>();
  const remove = (name: string): Promise<void> => unlink(join(profile.outside, name)).catch(ignore);
  const stop = async (guid: string): Promise<void> => {
    await attempt(CANCEL_MS, root.send("Browser.cancelDownload", { guid }));
    if (STAGED_NAME.test(guid)) await Promise.all([remove(guid + ARRIVING), remove(guid)]);
  };
  const begin = ({ guid, suggestedFilename: name }: Protocol.Browser.DownloadWillBeginEvent): void => {
    if (held.has(guid)) return;
    if (held.size >= DOWNLOAD_LIMITS.count || !STAGED_NAME.test(guid)) {
      rules.onEvent({ kind: "download", name });
      return void stop(guid);
    }
    let end: Held["end"] = ignore;
    const ended = new Promise<Ending>((resolve) => (end = resolve));
    const content = (): AsyncGenerator<Uint8Array> => stagedContent(join(profile.outside, guid));
    const discard = (): Promise<void> => (held.delete(guid), stop(guid));
    held.set(guid, { name, receivedBytes: 0, ended, end, content, discard });
  };
  const advance = ({ guid, state, receivedBytes, totalBytes }: Protocol.Browser.DownloadProgressEvent): void => {
    const download = held.get(guid);
    // One that was stopped as it began may have got its file since.
    if (!download) return void (state === "inProgress" || state === "completed" ? stop(guid) : undefined);
    download.receivedBytes = 0;
    const others = [...held.values()].reduce((total, other) => total + other.receivedBytes, 0);
    if (others + Math.max(receivedBytes, totalBytes) > DOWNLOAD_LIMITS.bytes) {
      download.end("too large");
      return void (state === "canceled" ? undefined : stop(guid));
    }
    download.receivedBytes = receivedBytes;
    if (state !== "inProgress") download.end(state === "completed" ? "complete" : "broken");
  };
  root.on("Browser.downloadWillBegin", begin).on("Browser.downloadProgress", advance);
  void closed.then(() =>
    held.forEach((download) => {
      download.end("broken");
      void download.discard();
    }),
  );
  // An agent that was killed could not clear its own.
  for (const name of await readdir(profile.outside)) if (STAGED_NAME.test(name)) await remove(name);
  await root.send("Browser.setDownloadBehavior", {
    behavior: "allowAndName",
    downloadPath: profile.inside,
    eventsEnabled: true,
  });
  return () => [...held.values()];
}
