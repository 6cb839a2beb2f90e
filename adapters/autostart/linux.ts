import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { AutostartPort } from "../../ports/autostart.js";
import { messageOf } from "../../ports/failure.js";
import type { Environment, Machine } from "../../ports/machine.js";
import {
  type Entry,
  fileEntry,
  loginCommand,
  replacementNotes,
  servesThisFolder,
  standingOf,
  stateOf,
  writeEntry,
} from "./entry.js";
import { DESKTOP_FILE, desktopText, desktopWords } from "./xdg-entry.js";
import { UNIT, unitText, unitWords } from "./systemd-unit.js";
import { enableLinger, managerEnvironment, succeeds, systemctl } from "../system/user-manager.js";
import type { ProcessRunner } from "../process/runner.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const NO_LINGER =
  "It will run only while you are logged in. `sudo loginctl enable-linger $USER` keeps it running from boot.";

/** A systemd user unit where a user manager runs, otherwise an XDG entry. Writing one removes the other. */
export function linuxAutostart(deps: Deps, command: readonly string[] = loginCommand(deps.machine)): AutostartPort {
  const { machine } = deps;
  const configOf = ({ XDG_CONFIG_HOME: moved }: Environment): string =>
    moved?.startsWith("/") ? moved : join(machine.home, ".config");
  const desktop = fileEntry(join(configOf(machine.env), "autostart", DESKTOP_FILE), desktopWords);

  /** The manager reads units from its own config folder, which a shell's XDG_CONFIG_HOME does not move. */
  async function findUnit(): Promise<{ unit: Entry; managed: boolean }> {
    const env = await managerEnvironment(deps);
    return {
      unit: fileEntry(join(configOf(env ?? machine.env), "systemd", "user", UNIT), unitWords),
      managed: env !== undefined,
    };
  }

  async function removeUnit(unit: Entry, managed: boolean): Promise<void> {
    if ((await unit.read()) === undefined) return;
    if (managed) await succeeds(systemctl(deps, "disable", UNIT));
    await rm(join(dirname(unit.where), "default.target.wants", UNIT), { force: true });
    await rm(unit.where, { force: true });
    if (managed) await succeeds(systemctl(deps, "daemon-reload"));
  }

  async function registerUnit(unit: Entry): Promise<string[]> {
    await writeEntry(unit, unitText(machine, command));
    await systemctl(deps, "daemon-reload");
    await systemctl(deps, "enable", UNIT);
    await rm(desktop.where, { force: true });
    return [
      `The agent starts by itself, as the systemd user unit ${unit.where}.`,
      ...((await enableLinger(deps)) ? [] : [NO_LINGER]),
    ];
  }

  return {
    async register() {
      const { unit, managed } = await findUnit();
      const notes = replacementNotes(await standingOf(unit, command), await standingOf(desktop, command));
      try {
        if (managed) return [...(await registerUnit(unit)), ...notes];
      } catch (error) {
        notes.push(`systemd did not take the unit: ${messageOf(error)}`);
      }
      await writeEntry(desktop, desktopText(machine, command));
      await removeUnit(unit, managed);
      return [`The agent starts when you log in to the desktop, through ${desktop.where}.`, ...notes];
    },

    async unregister() {
      const { unit, managed } = await findUnit();
      const removed: string[] = [];
      for (const entry of [unit, desktop]) {
        if (!servesThisFolder(await standingOf(entry, command))) continue;
        await (entry === unit ? removeUnit(unit, managed) : rm(entry.where, { force: true }));
        removed.push(entry.where);
      }
      return removed;
    },

    async state() {
      const { unit, managed } = await findUnit();
      const standing = await standingOf(unit, command);
      if (standing === "current" && managed && !(await succeeds(systemctl(deps, "is-enabled", UNIT)))) {
        return {
          state: "stale",
          where: unit.where,
          detail: `${unit.where} is disabled. Run \`systemctl --user enable ${UNIT}\`.`,
        };
      }
      if (standing !== "missing") return stateOf(unit, standing);
      if (/^(Hidden=true|X-GNOME-Autostart-enabled=false)/m.test((await desktop.read()) ?? "")) {
        return {
          state: "stale",
          where: desktop.where,
          detail: `${desktop.where} is switched off. Switch it on in the desktop's startup settings.`,
        };
      }
      return stateOf(desktop, await standingOf(desktop, command));
    },

    async supervisor() {
      const { unit, managed } = await findUnit();
      const standing = await standingOf(unit, command);
      if (!managed || !servesThisFolder(standing)) return undefined;
      return {
        async start() {
          if (standing !== "current") return false;
          // A unit that met its start limit refuses to start until this is done.
          await succeeds(systemctl(deps, "reset-failed", UNIT));
          return succeeds(systemctl(deps, "restart", UNIT));
        },
        isActive: () => succeeds(systemctl(deps, "is-active", UNIT)),
        async stop() {
          await succeeds(systemctl(deps, "stop", UNIT));
        },
      };
    },
  };
}
