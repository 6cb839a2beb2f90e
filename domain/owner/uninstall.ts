import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { keepSettingsOf, networkFile } from "../../adapters/network/settings.js";
import { ConfigFile } from "../../adapters/state/config-file.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { recordOutcome } from "../audit/entry.js";
import { linkName } from "../common/sandbox-url.js";
import { Failure, messageOf } from "../../ports/failure.js";
import { askAgent } from "../../adapters/daemon/requests.js";
import { knownLink } from "./known-link.js";
import { isCommandOf, stopAgent } from "../../adapters/daemon/lifecycle.js";
import { assemble, type Assembly } from "../../cli/container.js";
import { say } from "../../cli/print/output.js";

/** A failure here must not keep the tokens on disk. */
async function removeAutostart(assembly: Assembly): Promise<void> {
  try {
    say(...(await (await assembly.autostart()).unregister()).map((where) => `Removed the autostart entry ${where}.`));
  } catch (error) {
    say(`The autostart entry could not be removed; with no link it starts nothing. ${messageOf(error)}`);
  }
}

/** Ended with the agent, it would leave the tokens or the autostart entry behind, and nobody would be told. */
async function refuseFromInside(assembly: Assembly): Promise<void> {
  if (!isCommandOf(assembly, await askAgent(assembly.machine, { op: "status" }).catch(() => undefined))) return;
  throw new Failure(
    "This is one of the agent's own commands, so it would be ended halfway. Nothing was removed. The owner can run `intentic-host uninstall` in a terminal.",
  );
}

async function removeEverything(assembly: Assembly, config: ConfigFile): Promise<void> {
  const { machine, ports } = assembly;
  await stopAgent(assembly);
  await removeAutostart(assembly);
  await rm(networkFile(machine.stateDir), { force: true });
  if (!existsSync(config.path)) return say("No sandbox is linked.");
  const kept = await config.remove();
  recordOutcome(ports, { tool: "uninstall", door: "cli" }, "ok", "Removed every link.");
  say("The agent is stopped and no sandbox is linked.", `The audit log and the trash stay in ${machine.stateDir}.`);
  if (kept !== undefined)
    say(
      `The config file was damaged, so it was kept as ${kept}. It may hold a token: delete it once you don't need it.`,
    );
}

export async function uninstall(sandbox: string | undefined): Promise<void> {
  const assembly = assemble(thisMachine());
  const config = new ConfigFile(assembly.machine.stateDir, assembly.log);
  if (sandbox === undefined) {
    await refuseFromInside(assembly);
    return removeEverything(assembly, config);
  }

  const linked = config.read().map(({ sandboxUrl }) => sandboxUrl);
  const name = knownLink(sandbox, linked);
  if (linked.length === 1) await refuseFromInside(assembly);
  const left = await config.update((links) => links.filter(({ sandboxUrl }) => linkName(sandboxUrl) !== name));
  await keepSettingsOf(
    assembly,
    left.map(({ sandboxUrl }) => sandboxUrl),
  );
  recordOutcome(assembly.ports, { tool: "uninstall", sandbox: name, door: "cli" }, "ok", "Removed the link.");
  await askAgent(assembly.machine, { op: "reload" });
  say(`Removed the link to ${name}.`);
  if (left.length === 0) await removeEverything(assembly, config);
}
