import { createNodeFs } from "../adapters/files/disk/node-fs.js";
import { Journal } from "../adapters/files/history/journal.js";
import { nodePaths } from "../adapters/files/paths/paths.js";
import type { SystemCertificates } from "../adapters/network/trust.js";
import { ProcessRunner } from "../adapters/process/runner.js";
import { createShell } from "../adapters/shell/shell.js";
import { createAuditFile } from "../adapters/state/audit-file.js";
import { ConfigFile } from "../adapters/state/config-file.js";
import { createLimitsFile } from "../adapters/state/limits-file.js";
import { createLogFile } from "../adapters/state/log-file.js";
import { createPinsFile } from "../adapters/state/pins-file.js";
import { closeByMode, secureStateFolder } from "../adapters/state/state-folder.js";
import { systemClock } from "../adapters/system/clock.js";
import type { ConfinementPort } from "../ports/confinement.js";
import type { Lazy } from "../ports/lazy.js";
import type { Machine } from "../ports/machine.js";
import type { Ports } from "../ports/ports.js";
import type { TransportPort } from "../ports/transport.js";
import { inject, recipesFor, type Registry } from "./injector.js";

/** What a running agent is built from. Each key is a token of the container. */
interface Services extends Required<Ports> {
  readonly runner: ProcessRunner;
  readonly config: ConfigFile;
  readonly confinement: Lazy<ConfinementPort>;
  readonly transport: Lazy<TransportPort>;
  readonly systemCertificates: SystemCertificates;
  readonly closeToOthers: (folder: string) => Promise<void>;
  readonly secureStateFolder: () => Promise<void>;
}

const { using, onFirstUse } = recipesFor<Services>();

const REGISTRY: Registry<Services, Exclude<keyof Services, "machine">> = {
  clock: { default: using([], () => systemClock) },
  runner: { default: using(["machine"], ({ machine }) => new ProcessRunner(machine)) },
  machineId: {
    default: onFirstUse(["machine"], async ({ machine }) =>
      (await import("../adapters/system/machine-id.js")).linuxMachineId(machine),
    ),
    win32: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/system/machine-id.js")).windowsMachineId(deps),
    ),
    darwin: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/system/machine-id.js")).macMachineId(deps),
    ),
  },

  log: { default: using(["machine"], ({ machine }) => createLogFile(machine.stateDir)) },
  audit: { default: using(["machine", "log"], ({ machine, log }) => createAuditFile(machine.stateDir, log)) },
  config: { default: using(["machine", "log"], ({ machine, log }) => new ConfigFile(machine.stateDir, log)) },
  limits: { default: using(["machine"], ({ machine }) => createLimitsFile(machine.stateDir)) },
  pins: { default: using(["machine"], ({ machine }) => createPinsFile(machine.stateDir)) },
  closeToOthers: {
    default: using([], () => closeByMode),
    win32: using(
      ["machine", "runner"],
      (deps) => async (folder: string) =>
        (await import("../adapters/state/windows-private-folder.js")).closeToOthers(deps, folder),
    ),
  },
  secureStateFolder: {
    default: using(
      ["machine", "closeToOthers"],
      (deps) => () => secureStateFolder(deps.machine.stateDir, deps.closeToOthers),
    ),
  },

  transport: {
    default: onFirstUse(["machine", "log", "systemCertificates"], async (deps) =>
      (await import("../adapters/daemon/transport.js")).networkTransport(deps),
    ),
  },
  systemCertificates: {
    default: using([], () => async () => (await import("../adapters/network/trust/bundles.js")).linuxCertificates()),
    win32: using(
      ["machine", "runner"],
      (deps) => async () => (await import("../adapters/network/trust/windows-store.js")).windowsCertificates(deps),
    ),
    darwin: using(
      ["runner"],
      (deps) => async () => (await import("../adapters/network/trust/macos-keychain.js")).macCertificates(deps),
    ),
  },

  shell: { default: using(["machine", "runner", "log", "confinement"], createShell) },
  confinement: {
    default: onFirstUse([], async () => (await import("../adapters/confinement/unavailable.js")).noConfinement),
    linux: onFirstUse(["machine", "runner", "log", "systemCertificates"], async (deps) =>
      (await import("../adapters/confinement/bubblewrap.js")).createBubblewrap(deps),
    ),
  },

  paths: { default: using([], () => nodePaths) },
  fs: { default: using(["machine", "runner"], ({ machine, runner }) => createNodeFs(machine.stateDir, runner)) },
  history: { default: using(["machine", "clock", "log"], (deps) => new Journal(deps)) },
  checkpoints: {
    default: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/checkpoints/checkpoints.js")).createCheckpoints(deps),
    ),
  },
  copying: {
    default: onFirstUse(["machine"], async ({ machine }) =>
      (await import("../adapters/copying/copy-port.js")).createCopyPort(machine.stateDir),
    ),
  },
  search: {
    default: onFirstUse(["runner"], async (deps) =>
      (await import("../adapters/files/search/ripgrep.js")).createRipgrep(deps.runner),
    ),
  },
  fitImage: { default: onFirstUse([], async () => (await import("../adapters/images/fit-image.js")).fitImage) },
  documents: {
    default: onFirstUse([], async () => (await import("../adapters/documents/documents.js")).createDocuments()),
  },

  docker: {
    default: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/fleet/docker.js")).createDocker(deps),
    ),
  },
  ic: {
    default: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/fleet/ic.js")).createIc(deps),
    ),
  },
  flowBook: {
    default: onFirstUse(["machine", "log"], async (deps) =>
      (await import("../adapters/fleet/flow-book.js")).createFlowBook(deps),
    ),
  },

  graphicalSession: {
    default: using(
      ["machine", "runner"],
      (deps) => async () => (await import("../adapters/desktop/linux/display.js")).graphicalSession(deps),
    ),
    win32: using([], () => async () => "Windows desktop"),
    darwin: using([], () => async () => "macOS desktop"),
  },
  screen: {
    default: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/desktop/linux/screen.js")).createLinuxScreen(deps),
    ),
    win32: onFirstUse(["machine", "runner", "clock"], async (deps) =>
      (await import("../adapters/desktop/windows/desktop.js")).createWindowsScreen(deps),
    ),
    darwin: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/desktop/macos/desktop.js")).createMacScreen(deps),
    ),
  },
  desktop: {
    default: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/desktop/linux/desktop.js")).createLinuxDesktop(deps),
    ),
    win32: onFirstUse(["machine", "runner", "clock"], async (deps) =>
      (await import("../adapters/desktop/windows/desktop.js")).createWindowsDesktop(deps),
    ),
    darwin: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/desktop/macos/desktop.js")).createMacDesktop(deps),
    ),
  },
  accessibility: {
    default: onFirstUse([], async () => (await import("../ports/accessibility.js")).noAccessibility()),
    linux: onFirstUse(["machine", "runner"], async (deps) =>
      (await import("../adapters/desktop/atspi/accessibility.js")).createAtSpi(deps),
    ),
  },
  prompt: {
    default: onFirstUse(["machine", "runner", "log"], async (deps) =>
      (await import("../adapters/prompt/linux.js")).createLinuxPrompt(deps),
    ),
    win32: onFirstUse(["machine", "runner", "log"], async (deps) =>
      (await import("../adapters/prompt/windows.js")).createWindowsPrompt(deps),
    ),
    darwin: onFirstUse(["machine", "runner", "log"], async (deps) =>
      (await import("../adapters/prompt/macos.js")).createMacPrompt(deps),
    ),
  },
  browser: {
    default: onFirstUse(["machine", "runner", "log", "confinement"], async (deps) =>
      (await import("../adapters/browser/launch.js")).createChromium(deps),
    ),
  },
};

export interface Assembly extends Services {
  readonly ports: Ports;
}

/** Builds this platform's adapters. A service in `given` is used in place of the usual one. */
export function assemble(machine: Machine, given: Partial<Services> = {}): Assembly {
  const services = inject<Services, keyof typeof REGISTRY>(REGISTRY, machine.platform, { ...given, machine });
  // The domain gets its ports and nothing else: with the runner, a tool could start a program unchecked.
  const { runner, config, confinement, transport, systemCertificates, closeToOthers, secureStateFolder, ...ports } =
    services;
  return { ...services, ports };
}
