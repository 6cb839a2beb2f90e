import { Failure } from "../../ports/failure.js";
import type { LimitSet, OwnerLimits } from "../../ports/limits.js";
import type { Tell } from "../../ports/owner.js";
import { recordOutcome } from "../audit/entry.js";
import { STDIO_LINK } from "../common/sandbox-url.js";
import { limitPhrases } from "../grant/effective-grant.js";
import { type LimitEdit, loopholes, withLimits } from "../limits/editing.js";
import { knownLink, linkSpellings } from "./known-link.js";
import type { OwnerPorts } from "./owner-ports.js";

interface LimitChange {
  /** The command, for the audit log. */
  readonly tool: "pause" | "resume" | "limit";
  readonly link: string | undefined;
  readonly args: Readonly<Record<string, unknown>>;
  readonly detail: string;
  /** Start afresh if the file is damaged. */
  readonly replacesDamaged?: boolean;
  apply(limits: OwnerLimits): OwnerLimits;
}

function damagedLimits(damaged: string): Failure {
  return new Failure(
    `${damaged} Every call is denied until it is repaired, or \`intentic-host limit --clear\` starts afresh.`,
  );
}

/** The link that `--sandbox` names: a sandbox, `stdio`, or a removed link that still has limits. */
export function limitedLink({ config, limitStore }: OwnerPorts, typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  if (linkSpellings(typed).includes(STDIO_LINK)) return STDIO_LINK;
  return knownLink(typed, config.read(), [STDIO_LINK, ...Object.keys(limitStore.read().links)]);
}

/** Saves and audits a change, and returns once every running agent has ended the work that it rules out. */
export async function changeLimits(ports: OwnerPorts, change: LimitChange, tell: Tell): Promise<OwnerLimits> {
  await ports.secureStateFolder();
  const limits = await ports.limitStore.update(async (before, keepCopy) => {
    if (before.damaged === undefined) return change.apply(before);
    if (!change.replacesDamaged) throw damagedLimits(before.damaged);
    tell(`The damaged limits were kept as ${await keepCopy()}. None of them holds now, and nor does any pause.`);
    return change.apply({ all: {}, links: {} });
  });
  recordOutcome(
    ports,
    { tool: change.tool, sandbox: change.link, door: "cli", args: change.args },
    "ok",
    change.detail,
  );
  for (const { name, report } of await ports.daemon.applyLimits()) {
    if (!report)
      tell(
        `Warning: the process "${name}" did not answer, so what it is running may go on. ` +
          `The change applies to its next call.`,
      );
    else if (!report.settled)
      tell(
        "Warning: some work was told to end and has not stopped yet. " +
          "`intentic-host audit --follow` shows when it does.",
      );
  }
  return limits;
}

function phrases({ deny = [], folders = [], hide = [], confine = false }: LimitSet): string[] {
  return limitPhrases({ deny, folders, hide, confine });
}

function describeLimits(limits: OwnerLimits, link: string | undefined): string[] {
  if (limits.damaged !== undefined) throw damagedLimits(limits.damaged);
  const sets = [
    ["every link", limits.all] as const,
    ...Object.entries(limits.links).filter(([name]) => link === undefined || name === link),
  ];
  const lines = sets.flatMap(([name, set]) =>
    phrases(set).length > 0 ? [`Limits for ${name}:`, ...phrases(set).map((phrase) => `  ${phrase}`)] : [],
  );
  if (lines.length === 0) return ["No limits are set: the grant that each sandbox pushes holds as it is."];
  return [...lines, ...loopholes(limits, link)];
}

/** Applies the edit, unless it is empty, and tells the owner which limits hold. */
export async function limit(ports: OwnerPorts, link: string | undefined, edit: LimitEdit, tell: Tell): Promise<void> {
  const { deny, folders, hide, confine, clear } = edit;
  const added = phrases(edit);
  if (!clear && added.length === 0) return tell(...describeLimits(ports.limitStore.read(), link));
  const change: LimitChange = {
    tool: "limit",
    link,
    args: { deny, folders, hide, confine, clear },
    detail: `${[...(clear ? ["cleared"] : []), ...added].join("; ")}.`,
    replacesDamaged: clear && link === undefined,
    apply: (before) => withLimits(before, link, edit),
  };
  tell(...describeLimits(await changeLimits(ports, change, tell), link));
  const problem = confine ? await (await ports.confinement()).problem() : undefined;
  if (problem !== undefined) tell(`Warning: every command will be refused. ${problem}`);
}
