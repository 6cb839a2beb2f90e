import { pathToFileURL } from "node:url";
import { serveStdio } from "../mcp/stdio.js";
import { listenForControl } from "./control-socket.js";
import { Host } from "../../domain/host.js";
import { peersOf } from "./asking.js";
import { cleanUpAfterKill } from "./clean-up.js";
import { answerHostRequest, type ControlRequest } from "./requests.js";
import { HeldLimits, inheritLimits } from "./held-limits.js";
import { whenInterrupted } from "./signals.js";
import type { Ports } from "../../ports/ports.js";
import type { Switch } from "../../ports/switches.js";
import type { ProcessRunner } from "../process/runner.js";

interface Deps {
  readonly ports: Ports;
  readonly runner: ProcessRunner;
  readonly secureStateFolder: () => Promise<void>;
}

interface FlagGrant {
  readonly link: string;
  readonly switches: readonly Switch[];
  readonly folders: readonly string[];
}

/** Serves the tools on stdio until the client hangs up or a signal comes. Resolves with the exit code. */
export async function serveOnStdio(deps: Deps, { link, switches, folders }: FlagGrant): Promise<number> {
  const { ports, runner } = deps;
  const { machine, log, clock } = ports;
  await deps.secureStateFolder();

  const interrupted = whenInterrupted(log);
  const limits = new HeldLimits(ports);
  await inheritLimits(machine, limits);
  const name = `mcp-${process.pid}`;
  const host = new Host({ ...ports, limits }, peersOf(machine, name));
  const session = host.link(link, "flags").connect();
  // As URLs, because a line of text would lose a name's quotes and outer spaces.
  session.setScopes({
    ...Object.fromEntries(switches.map((name) => [name, "on"])),
    roots: folders.map((folder) => pathToFileURL(folder).href).join("\n"),
  });
  const listener = await listenForControl(machine, name, (request) =>
    answerHostRequest(host, ports.audit, limits, request as ControlRequest),
  );
  const cancelCleanUp = cleanUpAfterKill(host, { runner, log, clock });
  try {
    return await Promise.race([interrupted, serveStdio(session, process.stdin, process.stdout).then(() => 0)]);
  } finally {
    cancelCleanUp();
    await host.close();
    await runner.endAll();
    limits.close();
    listener.close();
  }
}
