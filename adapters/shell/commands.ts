import { stat } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Enclosure } from "../../ports/confinement.js";
import { messageOf } from "../../ports/failure.js";
import type { PathPermit } from "../../ports/permit.js";
import { type CommandSpec, NoSuchFolder, type RunningCommand } from "../../ports/shell.js";
import type { ShellDeps } from "./deps.js";
import { Launcher, type WaitingShell } from "./launcher.js";
import type { LoginShell } from "./login-shell.js";
import { withPrivacyHint } from "./privacy-hint.js";
import { fingerprint, scanProfile } from "./profile-scan.js";
import { Profiles } from "./profiles.js";
import { type Prepared, Spares } from "./spare.js";

/** Runs each command in a shell of its own. */
export class Commands {
  readonly #deps: ShellDeps;
  readonly #shell: LoginShell;
  readonly #launcher: Launcher;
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
    this.#launcher = new Launcher(deps, shell);
  }

  async start(folder: PathPermit<"run">, given: CommandSpec): Promise<RunningCommand> {
    const { input, signal } = given;
    if (!(await stat(folder.path).catch(() => undefined))?.isDirectory())
      throw new NoSuchFolder(`${folder.path} is not a folder.`);
    const prelude = await this.#profiles.prelude(folder, signal);
    const enclosure = await this.#profiles.enclose(folder, typeof input === "object" ? "terminal" : "pipes", signal);
    const { preamble, notes } = prelude(given.command, enclosure);
    const spec = withPrivacyHint(this.#deps.machine, folder.path, given, (hint) => notes.push(hint));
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
        ? await this.#launcher.onTerminal(enclosure, folder.path, spec, input, { preamble, bare })
        : (spare ?? (await this.#launcher.launch(enclosure, { input, bare }))).run(folder.path, spec, preamble);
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
      shell: await this.#launcher.launch(enclosure, { input: "closed", bare: true }),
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
        shell: await this.#launcher.launch(enclosure, { input: "closed", spare: true }),
        key: enclosure.key,
        isFresh: () => fingerprint(files) === before,
      });
    }, until);
  }
}
