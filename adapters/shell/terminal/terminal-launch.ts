import { rm } from "node:fs/promises";
import type { Keyboard } from "../../../ports/keyboard.js";
import type { Machine } from "../../../ports/machine.js";
import type { TerminalSize } from "../../../ports/shell.js";
import { type ProcessRunner, StartFailure } from "../../process/runner.js";
import { SCRIPT_FD, type ScriptSource } from "../launch/dialect.js";
import type { LaunchSpec, ShellProcess } from "../launch/launch.js";
import { saveScript } from "../launch/script-file.js";
import { maxLineBytes, type OpenedTerminal, readsLines } from "./line-mode.js";
import { loadTerminal } from "./terminal.js";
import { Typist } from "./typist.js";

const OPEN_SCRIPT = `exec ${SCRIPT_FD}<"$1"; command -p rm -f -- "$1"; shift; exec "$@"`;

/**
 * A terminal library passes on no extra descriptor, so the script waits in a private file, which is removed once it
 * is open.
 */
export async function launchOnTerminal(
  { machine, runner }: { readonly machine: Machine; readonly runner: ProcessRunner },
  specFor: (source: ScriptSource) => LaunchSpec,
  size: TerminalSize,
  script: string,
): Promise<ShellProcess & { readonly keyboard: Keyboard }> {
  const open = await loadTerminal();
  const file = await saveScript(machine, script).catch((error: unknown) => {
    throw new StartFailure("The terminal", error);
  });
  const removeScript = (): Promise<void> => rm(file, { force: true }).catch(() => undefined);
  const windows = machine.platform === "win32";
  const spec = specFor(windows ? { file } : "descriptor");
  const marked = runner.mark(spec.env);
  let child: OpenedTerminal;
  const typist = new Typist((text) => child.write(text));
  try {
    child = open(
      {
        ...spec,
        env: marked.env,
        onOutput(stream, bytes) {
          typist.onOutput();
          spec.onOutput(stream, bytes);
        },
        argv: windows ? spec.argv : ["/bin/sh", "-c", OPEN_SCRIPT, "intentic-host-job", file, ...spec.argv],
      },
      size,
    );
  } catch (error) {
    await removeScript();
    throw new StartFailure("The terminal", error);
  }
  const tree = marked.own(child.pid, child.exited);
  const stopWithholding = child.inheritable === undefined ? undefined : runner.withhold(child.inheritable);
  void child.exited.then(stopWithholding).then(removeScript);
  void child.exited.then(() => typist.letGo());
  return {
    exited: child.exited,
    write: (text) => typist.write(text),
    closeInput: () => typist.write("\u0004"),
    keyboard: {
      maxLineBytes: maxLineBytes(machine.platform),
      readsLines: () => readsLines(child, machine.platform, runner),
      writeThenEnter: (text) => typist.writeThenEnter(text),
    },
    end() {
      typist.letGo();
      return tree.endTree();
    },
    tree: tree.tree,
    release: () => tree.release(),
  };
}
