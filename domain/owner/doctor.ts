import { thisMachine } from "../../adapters/system/machine.js";
import { messageOf } from "../../ports/failure.js";
import type { AgentStatus } from "../../adapters/daemon/requests.js";
import { assemble, type Assembly } from "../../cli/container.js";
import { checkComputer } from "./computer-checks.js";
import { type Finding, finding } from "./finding.js";
import { checkLink } from "./link-checks.js";
import { say } from "../../cli/print/output.js";
import { currentStatus, howToStart } from "../../cli/print/status.js";

function agentFindings({ ports }: Assembly, status: AgentStatus | string): Finding[] {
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

export async function doctor(): Promise<number> {
  const assembly = assemble(thisMachine());
  const status = await currentStatus(assembly).catch(messageOf);
  const { links, running } = typeof status === "string" ? { links: [], running: false } : status;
  const sections: (readonly [string, Finding[]])[] = await Promise.all([
    ...links.map(async (link) => [link.sandboxUrl, await checkLink(assembly, link, running)] as const),
    checkComputer(assembly, links).then((findings) => ["This computer", findings] as const),
  ]);
  sections.unshift(["Agent", agentFindings(assembly, status)]);
  for (const [title, findings] of sections)
    say(
      title,
      ...findings.map(({ grade, check, detail }) => `  ${grade.padEnd(4)}  ${check.padEnd(11)}  ${detail}`),
      "",
    );
  const failures = sections.flatMap(([, findings]) => findings).filter(({ grade }) => grade === "FAIL").length;
  say(
    failures === 0
      ? "Everything that the grants need works."
      : `${failures} ${failures === 1 ? "check" : "checks"} failed.`,
  );
  await assembly.runner.endAll();
  return failures === 0 ? 0 : 1;
}
