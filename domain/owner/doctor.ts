import { messageOf } from "../../ports/failure.js";
import type { AgentStatus } from "../link/agent-status.js";
import type { Links } from "../link/link.js";
import { checkComputer } from "./computer-checks.js";
import { type Finding, finding } from "./finding.js";
import { checkLink } from "./link-checks.js";
import type { OwnerPorts } from "./owner-ports.js";
import { agentStatus, howToStart, processWarnings } from "./status.js";

export interface Diagnosis {
  readonly sections: readonly (readonly [title: string, findings: readonly Finding[]])[];
  readonly failures: number;
}

function agentFindings(ports: OwnerPorts, status: AgentStatus | string): Finding[] {
  const { damaged } = ports.limits.read();
  const limits = finding(
    "limits",
    damaged && `${damaged} Repair it, or run \`intentic-host limit --clear\`.`,
    true,
    "Readable.",
  );
  if (typeof status === "string") return [finding("state", status, true, ""), limits];
  const { running, links, warnings, version, pid } = status;
  return [
    finding(
      "agent",
      running ? undefined : `It is not running. ${howToStart(links)}`,
      links.length > 0,
      `Version ${version}, pid ${pid}.`,
    ),
    ...warnings.map((warning) => finding("state", warning, true, "")),
    limits,
  ];
}

export async function diagnose(ports: OwnerPorts, host: Links): Promise<Diagnosis> {
  const status = await agentStatus(ports, host).catch(messageOf);
  const { links, running } = typeof status === "string" ? { links: [], running: false } : status;
  const sections: (readonly [string, Finding[]])[] = await Promise.all([
    ...links.map(async (link) => [link.sandboxUrl, await checkLink(ports, link, running)] as const),
    checkComputer(ports, links).then((findings) => ["This computer", findings] as const),
  ]);
  const others = processWarnings(await ports.daemon.reports()).map((warning) => finding("state", warning, true, ""));
  sections.unshift(["Agent", [...agentFindings(ports, status), ...others]]);
  const failures = sections.flatMap(([, findings]) => findings).filter(({ grade }) => grade === "FAIL").length;
  return { sections, failures };
}
