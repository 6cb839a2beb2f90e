import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Enclosure } from "../../ports/confinement.js";
import { messageOf } from "../../ports/failure.js";
import { searchPath } from "../../ports/machine.js";
import type { CommandSpec, OutputStream, RunningCommand, TerminalSize } from "../../ports/shell.js";
import { findProgram } from "../process/find-program.js";
import { isWindowsPowerShell, systemProgram } from "../process/windows-programs.js";
import type { ShellDeps } from "./deps.js";
import type { Boot, Dialect } from "./launch/dialect.js";
import { type Launched, type LaunchSpec, STREAMS } from "./launch/launch.js";
import { ChatterFilter, EndFilter } from "./launch/markers.js";
import { type LoginShell, loginFolder } from "./login-shell.js";
import { posixDialect } from "./posix/dialects.js";
import { launchRelayed } from "./posix/relayed-launch.js";
import { knownConstrained, launchPlain, orPlain } from "./powershell/constrained.js";
import { powerShellArguments, powerShellDialect } from "./powershell/dialect.js";
import { launchDirect } from "./powershell/direct-launch.js";
import { paddingTrimmer } from "./powershell/padding.js";
import { launchOnTerminal } from "./terminal/terminal-launch.js";

export interface WaitingShell extends Launched {
  run(folder: string, spec: Pick<CommandSpec, "command" | "onOutput">, preamble?: string): RunningCommand;
}

type Deps = Pick<ShellDeps, "machine" | "runner">;
type PipedBoot = Pick<Boot, "input" | "bare" | "spare">;
type Filters = Record<OutputStream, { readonly chatter: ChatterFilter; readonly end: EndFilter }>;

/** Starts a shell in the way of its family and platform, and hands it one script. */
export class Launcher {
  readonly #deps: Deps;
  readonly #shell: LoginShell;
  readonly #cat: string;
  readonly #dialect: Dialect;
  /** PowerShell was once found in Constrained Language Mode. The plain start also works once that is lifted. */
  #constrained = false;

  constructor(deps: Deps, shell: LoginShell) {
    this.#deps = deps;
    this.#shell = shell;
    this.#cat =
      ["/bin/cat", "/usr/bin/cat"].find((path) => existsSync(path)) ?? findProgram(deps.machine, "cat") ?? "cat";
    this.#dialect =
      shell.family === "powershell" ? powerShellDialect(deps.machine.platform) : posixDialect(shell.family, this.#cat);
  }

  #launchSpec({ argv, env }: Enclosure, boot: Omit<Boot, "path">, onOutput: LaunchSpec["onOutput"]): LaunchSpec {
    const { machine } = this.#deps;
    const cwd = loginFolder(machine);
    // On Windows nothing resets PATH, and a long one would not fit on the command line.
    const path = machine.platform === "win32" ? [] : [...new Set(searchPath(machine))];
    return { argv: [...argv, this.#shell.file, ...this.#dialect.args({ ...boot, path })], cwd, env, onOutput };
  }

  async launch(enclosure: Enclosure, boot: PipedBoot): Promise<WaitingShell> {
    const { input } = boot;
    const { machine, runner } = this.#deps;
    const marker = randomUUID();
    let onOutput: CommandSpec["onOutput"] | undefined;
    const filter = (stream: OutputStream): Filters[OutputStream] => {
      const end = new EndFilter(
        marker,
        (bytes) => bytes.length > 0 && onOutput?.(stream, bytes),
        this.#dialect.announcesEnd,
      );
      return { end, chatter: new ChatterFilter(marker, (bytes) => end.feed(bytes)) };
    };
    const filters = { stdout: filter("stdout"), stderr: filter("stderr") };
    const launched =
      machine.platform === "win32"
        ? await this.#launchOnWindows(enclosure, boot, filters)
        : await launchRelayed(
            runner,
            this.#cat,
            this.#launchSpec(enclosure, { ...boot, source: "descriptor" }, (stream, bytes) =>
              filters[stream].chatter.feed(bytes),
            ),
            input === "pipe",
          );
    return {
      ...launched,
      run: (folder, command, preamble) => {
        onOutput = (stream, bytes) => command.onOutput(stream, bytes);
        launched.send(this.#dialect.script({ command: command.command, folder, marker, preamble }));
        // A shell may announce the end itself, ahead of its exit.
        const announced = filters.stderr.end.code.then(() => filters.stdout.end.code);
        const exited = Promise.race([announced, launched.exited]).then(async (code) => {
          const marked = filters.stdout.chatter.began || filters.stderr.chatter.began;
          const began = marked || (await nextTurn().then(() => launched.acknowledged?.() ?? false));
          for (const stream of STREAMS) {
            if (!began) filters[stream].chatter.reveal();
            filters[stream].end.flush();
          }
          return { code, began };
        });
        return { ...launched, exited };
      },
    };
  }

  async #launchOnWindows(enclosure: Enclosure, boot: PipedBoot, filters: Filters): Promise<Launched> {
    const { machine, runner } = this.#deps;
    const { file } = this.#shell;
    const drain = { file: systemProgram(machine, "findstr.exe"), args: ["^"] };
    const trim = isWindowsPowerShell(file) ? paddingTrimmer() : (bytes: Buffer): Buffer => bytes;
    const feed: LaunchSpec["onOutput"] = (stream, bytes) =>
      filters[stream].chatter.feed(stream === "stdout" ? trim(bytes) : bytes);
    const spec = this.#launchSpec(enclosure, { ...boot, source: "stdin" }, feed);
    const start = (next: LaunchSpec): Promise<Launched> => launchDirect(runner, drain, next, boot.input === "pipe");
    const plain = (script: string): Promise<Launched> =>
      launchPlain(machine, script, start, {
        ...spec,
        argv: [file, ...powerShellArguments("win32", boot.input)],
        input: boot.input,
        onOutput(stream, bytes) {
          feed(stream, bytes);
          // A constrained shell can print its marker only on stdout.
          if (filters.stdout.chatter.began) filters.stderr.chatter.begin();
        },
      });
    return orPlain(this.#constrained ? knownConstrained() : await start(spec), {
      plain: (script) => ((this.#constrained = true), plain(script)),
      began: () => filters.stdout.chatter.began,
      fail(error) {
        filters.stderr.chatter.begin();
        feed("stderr", Buffer.from(`The command was not run: ${messageOf(error)}\n`));
      },
    });
  }

  /** Where a profile runs here, its output is shown as it would be to a person, so that it can be answered. */
  async onTerminal(
    enclosure: Enclosure,
    folder: string,
    spec: CommandSpec,
    size: TerminalSize,
    { preamble, bare }: { readonly preamble: string | undefined; readonly bare: boolean },
  ): Promise<RunningCommand> {
    const script = this.#dialect.script({ command: spec.command, folder, marker: undefined, preamble });
    const onOutput: LaunchSpec["onOutput"] = (stream, bytes) => spec.onOutput(stream, bytes);
    const launched = await launchOnTerminal(
      this.#deps,
      (source) => this.#launchSpec(enclosure, { source, input: "terminal", bare }, onOutput),
      size,
      script,
    );
    return { ...launched, exited: launched.exited.then((code) => ({ code, began: true })) };
  }
}
