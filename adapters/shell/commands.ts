import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Enclosure } from "../../ports/confinement.js";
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
import { systemProgram } from "../process/windows-programs.js";
import type { Boot, Dialect } from "./launch/dialect.js";
import { type Launched, type LaunchSpec, STREAMS } from "./launch/launch.js";
import { type LoginShell, loginFolder } from "./login-shell.js";
import { ChatterFilter, EndFilter } from "./launch/markers.js";
import { fingerprint, scanProfile } from "./profile-scan.js";
import { Profiles } from "./profiles.js";
import { type Prepared, Spares } from "./spare.js";
import { launchOnTerminal } from "./terminal/terminal-launch.js";

interface WaitingShell extends Launched {
  run(folder: string, spec: CommandSpec, preamble: string | undefined): RunningCommand;
}

/** Runs each command in a shell of its own. */
export class Commands {
  readonly #deps: ShellDeps;
  readonly #shell: LoginShell;
  readonly #cat: string;
  readonly #dialect: Dialect;
  readonly #spares: Spares<WaitingShell>;
  readonly #profiles: Profiles;
  /** The others read their profile at every start. */
  readonly #startsBare: boolean;
  /** What each command that began bare ran in. */
  readonly #bareIn = new WeakMap<PathPermit<"run">, Enclosure>();
  #turn: Promise<void> = Promise.resolve();

  constructor(deps: ShellDeps, shell: LoginShell) {
    this.#deps = deps;
    this.#shell = shell;
    this.#profiles = new Profiles(deps, shell);
    this.#startsBare = shell.family === "bash" || shell.family === "zsh";
    // PowerShell takes longer to start than a model pauses between calls, so it is started two commands ahead.
    this.#spares = new Spares(shell.family === "powershell" ? 2 : 1, this.#startsBare ? 0 : 25);
    this.#cat =
      ["/bin/cat", "/usr/bin/cat"].find((path) => existsSync(path)) ?? findProgram(deps.machine, "cat") ?? "cat";
    this.#dialect =
      shell.family === "powershell" ? powerShellDialect(deps.machine.platform) : posixDialect(shell.family, this.#cat);
  }

  async start(folder: PathPermit<"run">, spec: CommandSpec): Promise<RunningCommand> {
    const { input, signal } = spec;
    if (!(await stat(folder.path).catch(() => undefined))?.isDirectory())
      throw new NoSuchFolder(`${folder.path} is not a folder.`);
    const prelude = await this.#profiles.prelude(folder, signal);
    const enclosure = await this.#profiles.enclose(folder, typeof input === "object" ? "terminal" : "pipes", signal);
    const { preamble, notes } = prelude(spec.command, enclosure);
    // Starting a process blocks for milliseconds, so many commands at once take a turn of the event loop each.
    await (this.#turn = this.#turn.then(() => nextTurn()));
    signal.throwIfAborted();
    const bare = this.#startsBare && preamble !== undefined;
    if (bare) this.#bareIn.set(folder, enclosure);
    const spare = input === "closed" && bare === this.#startsBare ? this.#spares.take(enclosure.key) : undefined;
    const attendants = enclosure.attendants?.map((attend) => attend()) ?? [];
    const dismiss = (): void => attendants.forEach((attendant) => attendant.close?.());
    const starting = async (): Promise<RunningCommand> =>
      typeof input === "object"
        ? await this.#onTerminal(enclosure, folder.path, spec, input, preamble)
        : (spare ?? (await this.#launch(enclosure, { input, bare }))).run(folder.path, spec, preamble);
    const running = await starting().catch((error: unknown) => {
      dismiss();
      throw error;
    });
    void running.exited.then(dismiss);
    // It may have changed anything that a profile reads. PowerShell can't afford to start over each time, so it
    // needs a hint.
    if (this.#shell.family === "powershell" ? /profile|module|\.ps[md]?1/i.test(spec.command) : !this.#startsBare)
      void running.exited.then(() => this.#spares.discard());
    const fromAttendants = (): Promise<(readonly string[])[]> => Promise.all(attendants.map((one) => one.notes()));
    return { ...running, notes: async () => [...notes.splice(0), ...(await fromAttendants()).flat()] };
  }

  async prepare(folder: PathPermit<"run">, until: AbortSignal): Promise<void> {
    const bareIn = this.#bareIn.get(folder);
    const results = await Promise.allSettled([
      this.#profiles.refresh(folder, until),
      bareIn ? this.#startBare(bareIn, until) : !this.#startsBare && this.#startLogin(folder, until),
    ]);
    for (const result of results)
      if (result.status === "rejected" && !until.aborted)
        this.#deps.log(`No shell was prepared: ${messageOf(result.reason)}`);
  }

  /** Starting the processes is most of a quick command's time. A bare shell holds nothing that could go stale. */
  #startBare(enclosure: Enclosure, until: AbortSignal): Promise<void> {
    const start = async (): Promise<Prepared<WaitingShell>> => ({
      shell: await this.#launch(enclosure, { input: "closed", bare: true }),
      key: enclosure.key,
      isFresh: () => true,
    });
    return this.#spares.fill(async () => start, until);
  }

  #startLogin(folder: PathPermit<"run">, until: AbortSignal): Promise<void> {
    return this.#spares.fill(async () => {
      const enclosure = await this.#profiles.enclose(folder, "pipes", until);
      const { files } = scanProfile(this.#deps.machine, this.#shell);
      const before = fingerprint(files);
      return async () => ({
        shell: await this.#launch(enclosure, { input: "closed", spare: true }),
        key: enclosure.key,
        isFresh: () => fingerprint(files) === before,
      });
    }, until);
  }

  #launchSpec({ argv, env }: Enclosure, boot: Omit<Boot, "path">, onOutput: LaunchSpec["onOutput"]): LaunchSpec {
    const { machine } = this.#deps;
    const cwd = loginFolder(machine);
    // On Windows nothing resets PATH, and a long one would not fit on the command line.
    const path = machine.platform === "win32" ? [] : [...new Set(searchPath(machine))];
    return { argv: [...argv, this.#shell.file, ...this.#dialect.args({ ...boot, path })], cwd, env, onOutput };
  }

  async #launch(enclosure: Enclosure, boot: Pick<Boot, "input" | "bare" | "spare">): Promise<WaitingShell> {
    const { input } = boot;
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
    const spec = this.#launchSpec(enclosure, { ...boot, source: windows ? "stdin" : "descriptor" }, (stream, bytes) =>
      filters[stream].chatter.feed(bytes),
    );
    const launched = windows
      ? await launchDirect(runner, { file: systemProgram(machine, "findstr.exe"), args: ["^"] }, spec, input === "pipe")
      : await launchRelayed(runner, this.#cat, spec, input === "pipe");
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

  /** Where a profile runs here, its output is shown as it would be to a person, so that it can be answered. */
  async #onTerminal(
    enclosure: Enclosure,
    folder: string,
    spec: CommandSpec,
    size: TerminalSize,
    preamble: string | undefined,
  ): Promise<RunningCommand> {
    const script = this.#dialect.script({ command: spec.command, folder, marker: undefined, preamble });
    const bare = this.#startsBare && preamble !== undefined;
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
