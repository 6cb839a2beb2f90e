// oxlint-disable-next-line import/no-unassigned-import -- tsyringe refuses to load without it.
import "reflect-metadata/lite";
import { container, instanceCachingFactory } from "tsyringe";
import { Journal } from "../adapters/files/history/journal.js";
import { createNodeFs } from "../adapters/files/disk/node-fs.js";
import { createAuditFile } from "../adapters/state/audit-file.js";
import { createLimitsFile } from "../adapters/state/limits-file.js";
import { createLogFile } from "../adapters/state/log-file.js";
import { nodePaths } from "../adapters/files/paths/paths.js";
import { ProcessRunner } from "../adapters/process/runner.js";
import type { Surroundings } from "../adapters/process/surroundings.js";
import { systemClock } from "../adapters/system/clock.js";
import { createShell } from "../adapters/shell/shell.js";
import type { Log } from "../ports/audit.js";
import type { AutostartPort } from "../ports/autostart.js";
import type { ConfinementPort } from "../ports/confinement.js";
import { type Lazy, lazy } from "../ports/lazy.js";
import type { Machine, Platform } from "../ports/machine.js";
import type { Ports } from "../ports/ports.js";

/** Autostart is apart from the agent's ports: only the CLI needs it. */
type Adapters = Ports & { readonly autostart: Lazy<AutostartPort> };

type Factory<T> = (around: Surroundings) => T;

/** For each port, its adapter everywhere, and any platform's own. */
type Choices = {
  readonly [Name in keyof Adapters]: { readonly default: Factory<Adapters[Name]> } & Partial<
    Record<Platform, Factory<Adapters[Name]>>
  >;
};

const onFirstUse =
  <T>(load: (around: Surroundings) => Promise<T>): Factory<Lazy<T>> =>
  (around) =>
    lazy(() => load(around));

const confinementFor = onFirstUse(async (around): Promise<ConfinementPort> =>
  around.machine.platform === "linux"
    ? (await import("../adapters/confinement/bubblewrap.js")).createBubblewrap(around)
    : (await import("../adapters/confinement/unavailable.js")).noConfinement,
);

const CHOICES: Choices = {
  machine: { default: ({ machine }) => machine },
  clock: { default: ({ clock }) => clock },
  log: { default: ({ log }) => log },
  audit: { default: ({ machine, log }) => createAuditFile(machine.stateDir, log) },
  limits: { default: ({ machine }) => createLimitsFile(machine.stateDir) },
  paths: { default: () => nodePaths },
  shell: { default: (around) => createShell({ ...around, confinement: confinementFor(around) }) },

  fs: { default: ({ machine }) => createNodeFs(machine.stateDir) },
  history: { default: (around) => new Journal(around) },
  search: {
    default: onFirstUse(async ({ runner }) =>
      (await import("../adapters/files/search/ripgrep.js")).createRipgrep(runner),
    ),
  },
  fitImage: { default: onFirstUse(async () => (await import("../adapters/images/fit-image.js")).fitImage) },

  docker: { default: onFirstUse(async (around) => (await import("../adapters/fleet/docker.js")).createDocker(around)) },
  ic: { default: onFirstUse(async (around) => (await import("../adapters/fleet/ic.js")).createIc(around)) },
  flowBook: {
    default: onFirstUse(async (around) => (await import("../adapters/fleet/flow-book.js")).createFlowBook(around)),
  },

  graphicalSession: {
    default: (around) => async () => (await import("../adapters/desktop/linux/display.js")).graphicalSession(around),
    win32: () => async () => "Windows desktop",
    darwin: () => async () => "macOS desktop",
  },
  screen: {
    default: onFirstUse(async (around) =>
      (await import("../adapters/desktop/linux/screen.js")).createLinuxScreen(around),
    ),
    win32: onFirstUse(async (around) =>
      (await import("../adapters/desktop/windows/desktop.js")).createWindowsScreen(around),
    ),
    darwin: onFirstUse(async (around) =>
      (await import("../adapters/desktop/macos/desktop.js")).createMacScreen(around),
    ),
  },
  desktop: {
    default: onFirstUse(async (around) =>
      (await import("../adapters/desktop/linux/desktop.js")).createLinuxDesktop(around),
    ),
    win32: onFirstUse(async (around) =>
      (await import("../adapters/desktop/windows/desktop.js")).createWindowsDesktop(around),
    ),
    darwin: onFirstUse(async (around) =>
      (await import("../adapters/desktop/macos/desktop.js")).createMacDesktop(around),
    ),
  },
  browser: {
    default: onFirstUse(async (around) => (await import("../adapters/browser/launch.js")).createChromium(around)),
  },

  autostart: {
    default: onFirstUse(async (around) => (await import("../adapters/autostart/linux.js")).linuxAutostart(around)),
    win32: onFirstUse(async (around) => (await import("../adapters/autostart/run-key.js")).windowsAutostart(around)),
    darwin: onFirstUse(async (around) => (await import("../adapters/autostart/launchd.js")).macAutostart(around)),
  },
};

export interface Assembly extends Surroundings {
  readonly ports: Ports;
  readonly autostart: Lazy<AutostartPort>;
  readonly confinement: Lazy<ConfinementPort>;
}

/** Chooses this platform's adapter for each port. Each call has its own container, so two agents share nothing. */
export function assemble(machine: Machine, log: Log = createLogFile(machine.stateDir)): Assembly {
  const around: Surroundings = { machine, log, clock: systemClock, runner: new ProcessRunner(machine) };
  const scope = container.createChildContainer();
  for (const [token, choice] of Object.entries(CHOICES)) {
    const create = choice[machine.platform] ?? choice.default;
    scope.register<unknown>(token, { useFactory: instanceCachingFactory(() => create(around)) });
  }
  const { autostart, ...ports } = Object.fromEntries(
    Object.keys(CHOICES).map((token) => [token, scope.resolve(token)]),
  ) as unknown as Adapters;
  return { ...around, ports, autostart, confinement: confinementFor(around) };
}
