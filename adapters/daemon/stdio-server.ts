import { pathToFileURL } from "node:url";
import { serveStdio } from "../mcp/stdio.js";
import { listenForControl } from "./control-socket.js";
import { thisMachine } from "../system/machine.js";
import { secureStateFolder } from "../state/state-folder.js";
import { Host } from "../../domain/host.js";
import { STDIO_LINK } from "../../domain/common/sandbox-url.js";
import { cleanUpAfterKill } from "./clean-up.js";
import { answerHostRequest, type ControlRequest } from "./requests.js";
import { whenInterrupted } from "./signals.js";
import { assemble } from "../../cli/container.js";
import { typedFolder } from "../../cli/flags/folder.js";
import { typedSwitches } from "../../cli/flags/values.js";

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
