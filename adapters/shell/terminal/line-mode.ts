import type { Machine } from "../../../ports/machine.js";
import type { ProcessRunner } from "../../process/runner.js";
import type { OpenTerminal, TerminalChild } from "../launch/launch.js";

type Platform = Machine["platform"];

/** Each library gives one way to its terminal's settings, and neither does on Windows. */
export interface OpenedTerminal extends TerminalChild {
  readonly device?: string;
  readonly localFlags?: () => number;
}

export type TerminalOpener = (...args: Parameters<OpenTerminal>) => OpenedTerminal;

const STTY_MS = 2000;

/** On Windows each program sets its own limit, and this is the C library's. */
export const maxLineBytes = (platform: Platform): number => (platform === "darwin" ? 1023 : 4095);

/** Whether the terminal is in canonical mode, if that can be found out. */
export async function readsLines(
  { device, localFlags }: OpenedTerminal,
  platform: Platform,
  runner: ProcessRunner,
): Promise<boolean | undefined> {
  if (platform === "win32") return undefined;
  if (localFlags) return (localFlags() & (platform === "darwin" ? 0x100 : 0x2)) !== 0;
  if (!device) return undefined;
  const args = [platform === "darwin" ? "-f" : "-F", device, "-a"];
  const result = await runner.run({ file: "/bin/stty", args, timeoutMs: STTY_MS }).catch(() => undefined);
  const setting = /-?icanon/.exec(String(result?.stdout));
  return setting ? setting[0] === "icanon" : undefined;
}
