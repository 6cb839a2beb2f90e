import { rm } from "node:fs/promises";
import type { Machine } from "../../../ports/machine.js";
import { powerShellQuote as quote, systemProgram } from "../../process/windows-programs.js";
import type { Boot } from "../launch/dialect.js";
import { type Launched, type LaunchSpec, refuseBacklog } from "../launch/launch.js";
import { saveScript } from "../launch/script-file.js";
import { CONSTRAINED_EXIT, plainBootstrap } from "./dialect.js";

/**
 * Runs a script in Constrained Language Mode, where a shell can neither read it from stdin nor choose its own
 * encoding. So it waits in a file, and an outer shell switches the console to UTF-8 before the real one starts.
 */
export async function launchPlain(
  machine: Machine,
  script: string,
  start: (spec: LaunchSpec) => Promise<Launched>,
  { argv, input, ...spec }: LaunchSpec & Pick<Boot, "input">,
): Promise<Launched> {
  const file = await saveScript(machine, script);
  const remove = (): Promise<void> => rm(file, { force: true }).catch(() => undefined);
  const outer = [
    // It would swallow a job's input.
    `try { '' | & ${quote(systemProgram(machine, "chcp.com"))} 65001 > $null } catch {}`,
    `& ${[...argv, plainBootstrap(file, input)].map(quote).join(" ")}`,
    "exit $LASTEXITCODE",
  ].join("; ");
  try {
    const options = ["-NoProfile", "-NonInteractive", "-InputFormat", "None", "-Command", outer];
    const launched = await start({ ...spec, argv: [argv[0] ?? "", ...options] });
    void launched.exited.then(remove);
    // Its script is in the file, so this only closes a command's stdin.
    launched.send("");
    return launched;
  } catch (error) {
    await remove();
    throw error;
  }
}

interface Fallback {
  readonly plain: (script: string) => Promise<Launched>;
  readonly began: () => boolean;
  /** Tells why the plain shell could not be started. */
  readonly fail: (error: unknown) => void;
}

/** Takes the place of a shell that would only find itself constrained, as the last one did. */
export function knownConstrained(): Launched {
  let exit!: () => void;
  const exited = new Promise<number>((resolve) => (exit = () => resolve(CONSTRAINED_EXIT)));
  const nothing = (): void => undefined;
  return { exited, send: exit, end: async () => exit(), write: nothing, closeInput: nothing, release: nothing };
}

/** A shell that gives way to a `plain` one if it finds itself constrained before its command has begun. */
export function orPlain(first: Launched, { plain, began, fail }: Fallback): Launched {
  let shell = first;
  let script: string | undefined;
  let ended = false;
  /** What was typed while it was still open which shell would read it. */
  let early: { text: string; closed: boolean } | undefined = { text: "", closed: false };
  const pending = (): typeof early => (early = shell === first && !began() ? early : undefined);
  let changing: Promise<void> | undefined;

  async function change(sent: string): Promise<void> {
    first.release();
    const next = await plain(sent);
    if (early?.text) next.write(early.text);
    if (early?.closed) next.closeInput();
    shell = next;
  }

  return {
    exited: first.exited.then(async (code) => {
      if (code !== CONSTRAINED_EXIT || began() || ended || script === undefined) return code;
      changing = change(script);
      return changing.then(
        () => shell.exited,
        (error: unknown) => (fail(error), 1),
      );
    }),
    send: (text) => first.send((script = text)),
    write(text) {
      const kept = pending();
      if (!kept || kept.closed) return shell.write(text);
      refuseBacklog(kept.text.length);
      kept.text += text;
      if (!changing) writeIfOpen(first, text);
    },
    closeInput() {
      const kept = pending();
      if (kept) kept.closed = true;
      shell.closeInput();
    },
    release: () => shell.release(),
    async end() {
      ended = true;
      await changing?.catch(() => undefined);
      await shell.end();
    },
  };
}

function writeIfOpen(shell: Launched, text: string): void {
  try {
    shell.write(text);
  } catch {
    // It has just exited, and the next shell gets the text.
  }
}
