import { pathToFileURL } from "node:url";
import { serveStdio } from "../../adapters/mcp/stdio.js";
import { listenForControl } from "../../adapters/daemon/control-socket.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { secureStateFolder } from "../../adapters/state/state-folder.js";
import { Host } from "../../domain/host.js";
import { STDIO_LINK } from "../../domain/common/sandbox-url.js";
import { cleanUpAfterKill } from "../agent/clean-up.js";
import { answerHostRequest, type ControlRequest } from "../agent/control.js";
import { whenInterrupted } from "../agent/signals.js";
import { assemble } from "../container.js";
import { typedFolder } from "../typed-folder.js";
import { typedSwitches } from "../typed-values.js";

export async function serveLocally(allow: readonly string[], typedFolders: readonly string[]): Promise<number> {
  const assembly = assemble(thisMachine());
  const { machine, ports, runner, log } = assembly;
  const switches = typedSwitches(allow);
  const folders =
    typedFolders.length > 0
      ? await Promise.all(typedFolders.map((typed) => typedFolder(typed, machine)))
      : [process.cwd()];
  await secureStateFolder(assembly);

  const interrupted = whenInterrupted(log);
  const host = new Host(ports);
  const session = host.link(STDIO_LINK, "flags").connect();
  // As URLs, because a line of text would lose a name's quotes and outer spaces.
  session.setScopes({
    ...Object.fromEntries(switches.map((name) => [name, "on"])),
    roots: folders.map((folder) => pathToFileURL(folder).href).join("\n"),
  });
  const listener = await listenForControl(machine, `mcp-${process.pid}`, (request) =>
    answerHostRequest(host, ports.audit, request as ControlRequest),
  );
  const cancelCleanUp = cleanUpAfterKill(host, assembly);
  try {
    return await Promise.race([interrupted, serveStdio(session, process.stdin, process.stdout).then(() => 0)]);
  } finally {
    cancelCleanUp();
    await host.close();
    await runner.endAll();
    listener.close();
  }
}
