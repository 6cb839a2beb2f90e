import { Failure, messageOf } from "../../../ports/failure.js";
import { lazy } from "../../../ports/lazy.js";
import type { TerminalOpener } from "./line-mode.js";

/** node-pty does not work under Bun, which has terminals of its own. */
export const loadTerminal = lazy(async (): Promise<TerminalOpener> => {
  if (process.versions["bun"]) return (await import("./bun-terminal.js")).openBunTerminal;
  try {
    return (await import("./node-terminal.js")).loadNodeTerminal();
  } catch (error) {
    const cause = messageOf(error).split("\n", 1)[0];
    throw new Failure(
      `Terminal jobs need the optional package node-pty, which did not load (${cause}). ` +
        `Reinstall intentic-host with its optional dependencies; jobs without a terminal still work.`,
    );
  }
});

/** Why `terminal: true` would fail on this computer, if it would. */
export async function terminalProblem(): Promise<string | undefined> {
  return loadTerminal().then(() => undefined, messageOf);
}
