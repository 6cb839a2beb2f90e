import { recordOutcome } from "../audit/entry.js";
import { enrol } from "../link/enrolment.js";
import { linkName } from "../common/sandbox-url.js";
import type { LinkConfig } from "../../ports/config.js";
import type { OwnerPorts } from "./owner-ports.js";

/**
 * Enrols with a sandbox and saves the link and the network settings that reached it, in place of any for the same
 * URL.
 */
export async function pair(ports: OwnerPorts, sandboxUrl: string, pairingToken: string): Promise<LinkConfig> {
  const { config } = ports;
  // A pairing works once, so whatever could stop it from being saved is found first.
  await ports.secureStateFolder();
  await config.update((links) => links);
  const { transport, saveFor } = await ports.network.fromEnvironment();
  const link = await enrol(transport, ports.clock, sandboxUrl, pairingToken);
  await config.update((links) => {
    const isSame = (other: LinkConfig): boolean => linkName(other.sandboxUrl) === sandboxUrl;
    return [...links.filter((other) => !isSame(other)), { ...links.find(isSame), ...link, scopes: {} }];
  });
  await saveFor(sandboxUrl);
  recordOutcome(ports, { tool: "setup", sandbox: sandboxUrl, door: "cli" }, "ok", `Paired as ${link.id}.`);
  return link;
}
