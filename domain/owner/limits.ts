import { cp } from "node:fs/promises";
import { ConfigFile } from "../../adapters/state/config-file.js";
import { withLock } from "../../adapters/state/file-lock.js";
import { limitsPath, NO_LIMITS, readLimits, writeLimits } from "../../adapters/state/limits-file.js";
import { secureStateFolder } from "../../adapters/state/state-folder.js";
import { recordOutcome } from "../audit/entry.js";
import { STDIO_LINK } from "../common/sandbox-url.js";
import { Failure } from "../../ports/failure.js";
import type { LimitSet, OwnerLimits } from "../../ports/limits.js";
import type { Assembly } from "../../cli/container.js";
import { say } from "../../cli/print/output.js";
import { askEveryHost } from "../../adapters/daemon/requests.js";
import { knownLink, linkSpellings } from "./known-link.js";

export interface LimitChange {
  /** The command, for the audit log. */
  readonly tool: "pause" | "resume" | "limit";
  readonly link: string | undefined;
  readonly args: Readonly<Record<string, unknown>>;
  readonly detail: string;
  /** Start afresh if the file is damaged. */
  readonly replacesDamaged?: boolean;
  apply(limits: OwnerLimits): OwnerLimits;
}

export function damagedLimits(damaged: string): Failure {
  return new Failure(
    `${damaged} Every call is denied until it is repaired, or \`intentic-host limit --clear\` starts afresh.`,
  );
}

/** The link that `--sandbox` names: a sandbox, `stdio`, or a removed link that still has limits. */
export function limitedLink({ machine, log }: Assembly, typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  if (linkSpellings(typed).includes(STDIO_LINK)) return STDIO_LINK;
  const configured = new ConfigFile(machine.stateDir, log).read().map(({ sandboxUrl }) => sandboxUrl);
  return knownLink(typed, [...configured, STDIO_LINK, ...Object.keys(readLimits(machine.stateDir).links)]);
}

/** Changes one link's limits, or those for all links. */
export function changeSet(
  limits: OwnerLimits,
  link: string | undefined,
  change: (set: LimitSet) => LimitSet,
): OwnerLimits {
  if (link === undefined) return { ...limits, all: change(limits.all) };
  return { ...limits, links: { ...limits.links, [link]: change(limits.links[link] ?? {}) } };
}

/** Changes one link's limits, or with no link those for all links and each link's own. */
export function changeSetsFrom(
  limits: OwnerLimits,
  link: string | undefined,
  change: (set: LimitSet) => LimitSet,
): OwnerLimits {
  const names = link === undefined ? [undefined, ...Object.keys(limits.links)] : [link];
  return names.reduce((changed, name) => changeSet(changed, name, change), limits);
}

/** Saves and audits a change, and returns once every running agent has ended the work that it rules out. */
export async function changeLimits(assembly: Assembly, change: LimitChange): Promise<OwnerLimits> {
  const { machine, ports } = assembly;
  const file = limitsPath(machine.stateDir);
  await secureStateFolder(assembly);
  const limits = await withLock(`${file}.lock`, async () => {
    const before = readLimits(machine.stateDir);
    if (before.damaged !== undefined) {
      if (!change.replacesDamaged) throw damagedLimits(before.damaged);
      const kept = `${file}.damaged-${Date.now()}`;
      await cp(file, kept, { verbatimSymlinks: true });
      say(`The damaged limits were kept as ${kept}. None of them holds now, and nor does any pause.`);
    }
    const after = change.apply(before.damaged === undefined ? before : NO_LIMITS);
    await writeLimits(machine.stateDir, after);
    return after;
  });
  recordOutcome(
    ports,
    { tool: change.tool, sandbox: change.link, door: "cli", args: change.args },
    "ok",
    change.detail,
  );
  for (const { name, report } of await askEveryHost(machine, "limits")) {
    if (!report)
      say(
        `Warning: the process "${name}" did not answer, so what it is running may go on. The change applies to its next call.`,
      );
    else if (!report.settled)
      say(
        "Warning: some work was told to end and has not stopped yet. `intentic-host audit --follow` shows when it does.",
      );
  }
  return limits;
}
