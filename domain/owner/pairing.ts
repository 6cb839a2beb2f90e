import { createDialer } from "../../adapters/network/dialer.js";
import { rememberSettings, settingsInEnvironment } from "../../adapters/network/settings.js";
import { ConfigFile } from "../../adapters/state/config-file.js";
import { secureStateFolder } from "../../adapters/state/state-folder.js";
import { createTransport } from "../../adapters/socket/transport.js";
import { recordOutcome } from "../audit/entry.js";
import { enrol } from "../link/enrolment.js";
import { linkName } from "../common/sandbox-url.js";
import type { LinkConfig } from "../../ports/config.js";
import type { Assembly } from "../../cli/container.js";

/** Enrols with a sandbox and saves the link and the network settings that reached it, in place of any for the same URL. */
export async function pair(assembly: Assembly, sandboxUrl: string, pairingToken: string): Promise<LinkConfig> {
  const config = new ConfigFile(assembly.machine.stateDir, assembly.log);
  // A pairing works once, so whatever could stop it from being saved is found first.
  await secureStateFolder(assembly);
  await config.update((links) => links);
  const settings = settingsInEnvironment(assembly.machine);
  const link = await enrol(
    createTransport(createDialer(assembly, () => settings)),
    assembly.clock,
    sandboxUrl,
    pairingToken,
  );
  await config.update((links) => {
    const isSame = (other: LinkConfig): boolean => linkName(other.sandboxUrl) === sandboxUrl;
    return [...links.filter((other) => !isSame(other)), { ...links.find(isSame), ...link, scopes: {} }];
  });
  await rememberSettings(assembly, sandboxUrl, settings);
  recordOutcome(assembly.ports, { tool: "setup", sandbox: sandboxUrl, door: "cli" }, "ok", `Paired as ${link.id}.`);
  return link;
}
