import { rm } from "node:fs/promises";
import type { NetworkPort } from "../../ports/owner.js";
import type { DialerDeps } from "../network/dialer.js";
import {
  keepSettingsOf,
  networkFile,
  rememberSettings,
  settingsInEnvironment,
  updateSettings,
} from "../network/settings.js";

export function createNetwork(deps: DialerDeps): NetworkPort {
  return {
    async fromEnvironment() {
      const settings = settingsInEnvironment(deps.machine);
      const { networkTransport } = await import("./transport.js");
      return {
        transport: networkTransport(deps, settings),
        saveFor: (sandboxUrl) => rememberSettings(deps, sandboxUrl, settings),
      };
    },
    refresh: (sandboxUrls) => updateSettings(deps, sandboxUrls),
    keepOnly: (sandboxUrls) => keepSettingsOf(deps, sandboxUrls),
    forgetAll: () => rm(networkFile(deps.machine.stateDir), { force: true }),
  };
}
