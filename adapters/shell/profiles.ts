import type { Enclosure, ShellNeeds } from "../../ports/confinement.js";
import { lazy } from "../../ports/lazy.js";
import type { PathPermit } from "../../ports/permit.js";
import type { ShellDeps } from "./deps.js";
import { unconfined, withBasics } from "./login-environment.js";
import { type LoginShell, loginFolder } from "./login-shell.js";
import { preambleOf } from "./posix/preamble.js";
import { takeSnapshot } from "./posix/snapshot.js";
import { Snapshots, type Source } from "./snapshots.js";
import { scanProfile } from "./profile-scan.js";

export interface Prelude {
  /** Shell text to run before the command. Without it, the shell has only its own login. */
  readonly preamble?: string;
  readonly notes: string[];
}

/** What a command's shell starts in, and what it is given of the owner's profile. */
export class Profiles {
  readonly #deps: ShellDeps;
  readonly #shell: LoginShell;
  readonly #snapshots = new Snapshots();
  readonly #unconfined = lazy(() => unconfined(this.#deps.machine, this.#deps.runner, this.#shell.file));

  constructor(deps: ShellDeps, shell: LoginShell) {
    this.#deps = deps;
    this.#shell = shell;
  }

  async enclose(
    folder: PathPermit<"run">,
    use: "pipes" | "terminal" | "profile",
    signal: AbortSignal,
  ): Promise<Enclosure> {
    const { machine } = this.#deps;
    const { link, confinement, path: cwd } = folder;
    if (!confinement) return this.#unconfined();
    const shell: ShellNeeds = {
      file: this.#shell.file,
      profilePath: (mayRead) => scanProfile(machine, this.#shell, mayRead).path,
    };
    const request = {
      link,
      confinement,
      cwd,
      shell,
      terminal: use === "terminal",
      forProfile: use === "profile",
      signal,
    };
    const enclosure = await (await this.#deps.confinement()).enclose(request);
    return { ...enclosure, env: withBasics(enclosure.env, machine, shell.file) };
  }

  async prelude(
    folder: PathPermit<"run">,
    signal: AbortSignal,
  ): Promise<(command: string, within: Enclosure) => Prelude> {
    const { family } = this.#shell;
    const source = this.#source(folder);
    if (!source || family === "sh" || family === "powershell") return () => ({ notes: [] });
    const { snapshot, notes } = await this.#snapshots.get(source, signal);
    const isFixed = (name: string): boolean => folder.confinement?.network !== undefined && /_proxy$/i.test(name);
    return (command, { env }) => ({
      preamble: snapshot && preambleOf(family, snapshot, command, { env, isFixed }),
      notes: notes.splice(0),
    });
  }

  async refresh(folder: PathPermit<"run">, signal: AbortSignal): Promise<void> {
    const source = this.#source(folder);
    if (source) await this.#snapshots.refresh(source, signal);
  }

  #source(folder: PathPermit<"run">): Source | undefined {
    const { machine, runner } = this.#deps;
    const { file, family } = this.#shell;
    if (family === "sh" || family === "powershell") return undefined;
    const { link, confinement } = folder;
    return {
      key: confinement ? JSON.stringify([link, confinement.folders, confinement.hide, confinement.concealed]) : "",
      files: () => scanProfile(machine, { file, family, interactive: true }).files,
      take: async (signal) =>
        takeSnapshot(
          runner,
          { file, family },
          await this.enclose(folder, "profile", signal),
          loginFolder(machine),
          signal,
        ),
    };
  }
}
