import { Failure, messageOf } from "../../ports/failure.js";
import type { Tell } from "../../ports/owner.js";
import { recordOutcome } from "../audit/entry.js";
import { linkName } from "../common/sandbox-url.js";
import { knownLink } from "./known-link.js";
import { pause } from "./pause.js";
import type { OwnerPorts } from "./owner-ports.js";
import { endLeftovers } from "./running.js";

/** A failure here must not keep the tokens on disk. */
async function removeAutostart(ports: OwnerPorts, tell: Tell): Promise<void> {
  try {
    tell(...(await (await ports.autostart()).unregister()).map((where) => `Removed the autostart entry ${where}.`));
  } catch (error) {
    tell(`The autostart entry could not be removed; with no link it starts nothing. ${messageOf(error)}`);
  }
}

/**
 * A command of the agent ends with it, and would leave the tokens or the autostart entry behind, and nobody would be
 * told.
 */
async function refuseFromInside(ports: OwnerPorts): Promise<void> {
  if (!(await ports.daemon.isOwnCommand())) return;
  throw new Failure(
    "This is one of the agent's own commands, so it would be ended halfway. Nothing was removed. " +
      "The owner can run `intentic-host uninstall` in a terminal.",
  );
}

async function removeEverything(ports: OwnerPorts, tell: Tell): Promise<void> {
  const { machine, config } = ports;
  await ports.daemon.stop();
  await endLeftovers(ports, undefined, tell).catch((error: unknown) => tell(messageOf(error)));
  await removeAutostart(ports, tell);
  await ports.network.forgetAll().catch((error: unknown) => tell(`The network settings stay. ${messageOf(error)}`));
  const wasLinked = config.exists();
  const kept = await config.remove().catch((error: unknown) => {
    throw new Failure(`The agent is stopped, but its links and their tokens are still saved. ${messageOf(error)}`);
  });
  if (!wasLinked) return tell("No sandbox is linked.");
  recordOutcome(ports, { tool: "uninstall", door: "cli" }, "ok", "Removed every link.");
  tell("The agent is stopped and no sandbox is linked.", `The audit log and the trash stay in ${machine.stateDir}.`);
  if (kept !== undefined)
    tell(
      `The config file was damaged, so it was kept as ${kept}. It may hold a token: delete it once you don't need it.`,
    );
}

export async function uninstall(ports: OwnerPorts, sandbox: string | undefined, tell: Tell): Promise<void> {
  const { config } = ports;
  if (sandbox === undefined) {
    await refuseFromInside(ports);
    return removeEverything(ports, tell);
  }

  const linked = config.read();
  const name = knownLink(sandbox, linked);
  if (linked.length === 1) await refuseFromInside(ports);
  const left = await config
    .update((links) => links.filter(({ sandboxUrl }) => linkName(sandboxUrl) !== name))
    .catch(async (error: unknown) => {
      await pause(ports, name, undefined, tell).catch((also: unknown) => tell(messageOf(also)));
      throw new Failure(`The link was not removed. ${messageOf(error)}`);
    });
  await ports.daemon.reload();
  if (left.length > 0) await endLeftovers(ports, name, tell);
  await ports.network.keepOnly(left.map(({ sandboxUrl }) => sandboxUrl));
  recordOutcome(ports, { tool: "uninstall", sandbox: name, door: "cli" }, "ok", "Removed the link.");
  tell(`Removed the link to ${name}.`);
  if (left.length === 0) await removeEverything(ports, tell);
}
