import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { parse } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Enclosure, ShellNeeds } from "../../ports/confinement.js";
import { messageOf } from "../../ports/failure.js";
import { searchPath } from "../../ports/machine.js";
import type { PathPermit } from "../../ports/permit.js";
import {
  type CommandSpec,
  NoSuchFolder,
  type OutputStream,
  type RunningCommand,
  type TerminalSize,
} from "../../ports/shell.js";
import { findProgram } from "../process/find-program.js";
import type { ShellDeps } from "./deps.js";
import { posixDialect } from "./posix/dialects.js";
import { launchRelayed } from "./posix/relayed-launch.js";
import { launchDirect } from "./powershell/direct-launch.js";
import { powerShellDialect } from "./powershell/dialect.js";
import { powerShellEnvironment, systemProgram } from "../process/windows-programs.js";
import type { Boot, Dialect } from "./launch/dialect.js";
import { type Launched, type LaunchSpec, STREAMS } from "./launch/launch.js";
import type { LoginShell } from "./login-shell.js";
import { ChatterFilter, EndFilter } from "./launch/markers.js";
import { fingerprint, scanProfile } from "./profile-scan.js";
import { Spares } from "./spare.js";
import { launchOnTerminal } from "./terminal/terminal-launch.js";

interface WaitingShell extends Launched {
  run(folder: string, spec: CommandSpec): RunningCommand;
}

/** Runs each command in a login shell of its own. */
export class Commands {
  readonly #deps: ShellDeps;
  readonly #shell: LoginShell;
  readonly #cat: string;
  readonly #dialect: Dialect;
  readonly #spares: Spares<WaitingShell>;
  #turn: Promise<void> = Promise.resolve();

  constructor(deps: ShellDeps, shell: LoginShell) {
    this.#deps = deps;
    this.#shell = shell;
    // PowerShell takes longer to start than a model pauses between calls, so it is started two commands ahead.
    this.#spares = new Spares(shell.family === "powershell" ? 2 : 1);
    this.#cat =
      ["/bin/cat", "/usr/bin/cat"].find((path) => existsSync(path)) ?? findProgram(deps.machine, "cat") ?? "cat";
    this.#dialect =
      shell.family === "powershell" ? powerShellDialect(deps.machine.platform) : posixDialect(shell.family, this.#cat);
  }

  async start(folder: PathPermit<"run">, spec: CommandSpec): Promise<RunningCommand> {
    const { input, signal } = spec;
    if (!(await stat(folder.path).catch(() => undefined))?.isDirectory())
      throw new NoSuchFolder(`${folder.path} is not a folder.`);
    const enclosure = await this.#enclose(folder, typeof input === "object", signal);
    // Starting a process blocks for milliseconds, so many commands at once take a turn of the event loop each.
    await (this.#turn = this.#turn.then(() => nextTurn()));
    signal.throwIfAborted();
    const spare = input === "closed" ? this.#spares.take(enclosure.key) : undefined;
    const attendants = enclosure.attendants?.map((attend) => attend()) ?? [];
    const dismiss = (): void => attendants.forEach((attendant) => attendant.close?.());
    const starting = async (): Promise<RunningCommand> =>
      typeof input === "object"
        ? await this.#onTerminal(enclosure, folder.path, spec, input)
        : (spare ?? (await this.#launch(enclosure, input))).run(folder.path, spec);
    const running = await starting().catch((error: unknown) => {
      dismiss();
      throw error;
    });
    void running.exited.then(dismiss);
    // It may have changed anything that a profile reads. PowerShell can't afford to start over each time, so it
    // needs a hint.
    if (this.#shell.family !== "powershell" || /profile|module|\.ps[md]?1/i.test(spec.command))
      void running.exited.then(() => this.#spares.discard());
    return { ...running, notes: async () => (await Promise.all(attendants.map((one) => one.notes()))).flat() };
  }

  async prepare(folder: PathPermit<"run">, until: AbortSignal): Promise<void> {
    try {
      await this.#spares.fill(async () => {
        const enclosure = await this.#enclose(folder, false, until);
        const { files } = scanProfile(this.#deps.machine, this.#shell);
        const before = fingerprint(files);
        return async () => ({
          shell: await this.#launch(enclosure, "closed", true),
          key: enclosure.key,
          isFresh: () => fingerprint(files) === before,
        });
      }, until);
    } catch (error) {
      if (!until.aborted) this.#deps.log(`No spare shell was started: ${messageOf(error)}`);
    }
  }

  async #enclose(
    { link, confinement, path }: PathPermit<"run">,
    terminal: boolean,
    signal: AbortSignal,
  ): Promise<Enclosure> {
    const { machine } = this.#deps;
    if (!confinement) return { argv: [], env: powerShellEnvironment(machine, this.#shell.file), key: "" };
    const shell: ShellNeeds = {
      file: this.#shell.file,
      profilePath: (mayRead) => scanProfile(machine, this.#shell, mayRead).path,
    };
    return (await this.#deps.confinement()).enclose({ link, confinement, cwd: path, shell, terminal, signal });
  }

  /** A login starts in the home folder. The script moves to the command's own, whatever the profile did. */
  #launchSpec({ argv, env }: Enclosure, boot: Omit<Boot, "path">, onOutput: LaunchSpec["onOutput"]): LaunchSpec {
    const { machine } = this.#deps;
    const cwd = existsSync(machine.home) ? machine.home : parse(machine.home).root;
    // On Windows nothing resets PATH, and a long one would not fit on the command line.
    const path = machine.platform === "win32" ? [] : [...new Set(searchPath(machine))];
    return { argv: [...argv, this.#shell.file, ...this.#dialect.args({ ...boot, path })], cwd, env, onOutput };
  }

  async #launch(enclosure: Enclosure, input: "closed" | "pipe", spare = false): Promise<WaitingShell> {
    const { machine, runner } = this.#deps;
    const marker = randomUUID();
    let onOutput: CommandSpec["onOutput"] | undefined;
    const filter = (stream: OutputStream): { chatter: ChatterFilter; end: EndFilter } => {
      const end = new EndFilter(
        marker,
        (bytes) => bytes.length > 0 && onOutput?.(stream, bytes),
        this.#dialect.announcesEnd,
      );
      return { end, chatter: new ChatterFilter(marker, (bytes) => end.feed(bytes)) };
    };
    const filters = { stdout: filter("stdout"), stderr: filter("stderr") };
    const windows = machine.platform === "win32";
    const spec = this.#launchSpec(
      enclosure,
      { source: windows ? "stdin" : "descriptor", input, spare },
      (stream, bytes) => filters[stream].chatter.feed(bytes),
    );
    const launched = windows
      ? await launchDirect(runner, { file: systemProgram(machine, "findstr.exe"), args: ["^"] }, spec, input === "pipe")
      : await launchRelayed(runner, this.#cat, spec, input === "pipe");
    return {
      ...launched,
      run: (folder, command) => {
        onOutput = (stream, bytes) => command.onOutput(stream, bytes);
        launched.send(this.#dialect.script({ command: command.command, folder, marker }));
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

  /** The profile's output is shown here, as it would be to a person, so that its questions can be answered. */
  async #onTerminal(
    enclosure: Enclosure,
    folder: string,
    spec: CommandSpec,
    size: TerminalSize,
  ): Promise<RunningCommand> {
    const script = this.#dialect.script({ command: spec.command, folder, marker: undefined });
    const onOutput: LaunchSpec["onOutput"] = (stream, bytes) => spec.onOutput(stream, bytes);
    const launched = await launchOnTerminal(
      this.#deps,
      (source) => this.#launchSpec(enclosure, { source, input: "terminal" }, onOutput),
      size,
      script,
    );
    return { ...launched, exited: launched.exited.then((code) => ({ code, began: true })) };
  }
}
