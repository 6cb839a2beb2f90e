import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../../ports/failure.js";
import { failureOf } from "../common/programs.js";
import type { DesktopSession } from "./session.js";

const CLIPBOARDS = {
  X11: {
    reader: "xclip",
    read: ["-selection", "clipboard", "-out"],
    empty: /target \S+ not available|no owner/i,
    writer: "xclip",
    write: ["-selection", "clipboard", "-in"],
  },
  Wayland: {
    reader: "wl-paste",
    read: ["--no-newline", "--type", "text"],
    empty: /no selection|nothing is copied|no suitable type|not available as/i,
    writer: "wl-copy",
    write: ["--type", "text/plain;charset=utf-8"],
  },
};
const OWNERSHIP_CHECKS = 20;
const OWNERSHIP_CHECK_MS = 50;

export function requireClipboard({ kind, programs }: DesktopSession): void {
  programs.need(CLIPBOARDS[kind].writer);
}

export async function readClipboard({ kind, programs }: DesktopSession): Promise<string> {
  const { reader, read, empty } = CLIPBOARDS[kind];
  const result = await programs.attempt(reader, read);
  if (result.code !== 0 && !empty.test(result.stderr.toString())) throw failureOf(reader, result);
  return result.stdout.toString();
}

export async function writeClipboard(session: DesktopSession, text: string): Promise<void> {
  const { writer, write } = CLIPBOARDS[session.kind];
  await session.programs.handOver(writer, write, text);
  // The writer may exit before its fork owns the clipboard, and a paste right after would get the old text.
  for (let check = 0; check < OWNERSHIP_CHECKS; check++) {
    if ((await readClipboard(session)) === text) return;
    await sleep(OWNERSHIP_CHECK_MS);
  }
  throw new Failure(
    "The clipboard did not keep the text; another program may have replaced it. Try again, or type the text instead.",
  );
}
