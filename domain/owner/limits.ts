import type { LinkConfig } from "../../ports/config.js";
import type { HostProcess } from "../../ports/daemon.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { LimitSet, OwnerLimits } from "../../ports/limits.js";
import type { Tell } from "../../ports/owner.js";
import { recordOutcome } from "../audit/entry.js";
import { STDIO_LINK } from "../common/sandbox-url.js";
import { limitPhrases } from "../grant/effective-grant.js";
import { type LimitEdit, loopholes, withLimits } from "../limits/editing.js";
import { folderNotes, liftNotes, widens } from "../limits/consequences.js";
import { heldBy, UNSAVED_WARNING, withHeld } from "../limits/held.js";
import { limitsFor } from "../limits/link-limits.js";
import { pinLimits } from "./pins.js";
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
  /** The part that can only allow less. */
  readonly narrows?: LimitSet;
  /** It removes earlier limits. */
  readonly lifts?: boolean;
  apply(limits: OwnerLimits): OwnerLimits;
}

interface Changed {
  readonly before: OwnerLimits;
  readonly after: OwnerLimits;
}

function damagedLimits(damaged: string): Failure {
  return new Failure(
    `${damaged} Every call is denied until it is repaired, or \`intentic-host limit --clear\` starts afresh.`,
  );
}

/** A damaged config must not keep the owner from naming a link that the agent still serves. */
async function linksInUse({ config, daemon }: OwnerPorts): Promise<readonly LinkConfig[]> {
  try {
    return config.read();
  } catch (error) {
    const running = await daemon.status();
    if (running) return running.links.map(({ sandboxUrl, id }) => ({ sandboxUrl, id, token: "" }));
    throw error;
  }
}

/** The link that `--sandbox` names: a sandbox, `stdio`, or a removed link that still has limits. */
export async function limitedLink(ports: OwnerPorts, typed: string | undefined): Promise<string | undefined> {
  const { limitStore } = ports;
  if (typed === undefined) return undefined;
  if (linkSpellings(typed).includes(STDIO_LINK)) return STDIO_LINK;
  return knownLink(typed, await linksInUse(ports), [STDIO_LINK, ...Object.keys(limitStore.read().links)]);
}

/** The limits that hold now, also those that only the running processes have. */
export async function currentLimits({ limitStore, daemon }: OwnerPorts): Promise<OwnerLimits> {
  const held = heldBy(await daemon.reports());
  return withHeld(limitStore.read(), held);
}

function warnOfRunningWork(processes: readonly HostProcess[], isSaved: boolean, tell: Tell): void {
  for (const { name, report } of processes) {
    if (!report || !(isSaved || report.held))
      tell(
        `Warning: the process "${name}" ${report ? "is of an older version" : "did not answer"}, so what it is ` +
          `running may go on. The change applies ${isSaved ? "to its next call" : "to it once it is saved"}.`,
      );
    else if (!report.settled)
      tell(
        "Warning: some work was told to end and has not stopped yet. " +
          "`intentic-host audit --follow` shows when it does.",
      );
  }
}

/**
 * Makes and audits a change. The running processes get what it narrows first, and end the work that this rules out,
 * so that nothing about the disk can keep the owner from stopping them. What it widens holds only once it is saved.
 */
export async function changeLimits(ports: OwnerPorts, change: LimitChange, tell: Tell): Promise<Changed> {
  const { daemon, limitStore, clock } = ports;
  const { tool, link, args, narrows } = change;
  const id = `${clock.now()}-${clock.random()}`;
  const found = limitStore.read();
  let processes = await (narrows ? daemon.applyLimits({ hold: [{ id, link, set: narrows }] }) : daemon.reports());
  const held = heldBy(processes);
  const earlier = held.filter((other) => other.id !== id);
  const record = (detail: string): void =>
    recordOutcome(ports, { tool, sandbox: link, door: "cli", args }, "ok", detail);

  const before = withHeld(found, earlier);
  let keptAs: string | undefined;
  const edit = async (saved: OwnerLimits, keepCopy: () => Promise<string>): Promise<OwnerLimits> => {
    if (saved.damaged === undefined) return change.apply(withHeld(saved, earlier));
    if (!change.replacesDamaged) throw damagedLimits(saved.damaged);
    keptAs = await keepCopy();
    return change.apply(withHeld({ all: {}, links: {} }, earlier));
  };
  const announce = async (): Promise<void> => {
    processes = await daemon.applyLimits({ saved: [id, ...earlier.map((other) => other.id)] });
  };
  try {
    await ports.secureStateFolder();
    const after = await limitStore.update(edit, announce);
    if (keptAs !== undefined)
      tell(`The damaged limits were kept as ${keptAs}. None of them holds now, and nor does any pause among them.`);
    record(change.detail);
    warnOfRunningWork(processes, true, tell);
    return { before, after };
  } catch (error) {
    const cause = messageOf(error);
    if (narrows) warnOfRunningWork(processes, false, tell);
    if (!held.some((other) => other.id === id))
      throw new Failure(`${cause} Nothing was changed${narrows ? ": no running process could hold it instead" : ""}.`);
    const after = change.apply(before);
    if (change.lifts || widens(before, after, link, clock.now())) {
      record(`Not saved, so only what it narrows holds: ${change.detail}`);
      throw new Failure(`${cause} Nothing was lifted, shortened or replaced. What it adds holds. ${UNSAVED_WARNING}`);
    }
    record(`Not saved yet: ${change.detail}`);
    tell(`Warning: ${cause} ${UNSAVED_WARNING}`);
    return { before, after };
  }
}

function describeLimits(limits: OwnerLimits, link: string | undefined): string[] {
  if (limits.damaged !== undefined) throw damagedLimits(limits.damaged);
  const sets = [
    ["every link", limits.all] as const,
    ...Object.entries(limits.links).filter(([name]) => link === undefined || name === link),
  ];
  const lines = sets.flatMap(([name, set]) =>
    limitPhrases(set).length > 0 ? [`Limits for ${name}:`, ...limitPhrases(set).map((phrase) => `  ${phrase}`)] : [],
  );
  if (lines.length === 0) return ["No limits are set: the grant that each sandbox pushes holds as it is."];
  return [...lines, ...loopholes(limits, link)];
}

/** Applies the edit, unless it is empty, and tells the owner which limits hold. */
export async function limit(ports: OwnerPorts, link: string | undefined, edit: LimitEdit, tell: Tell): Promise<void> {
  const { add, lift, clear } = edit;
  const { deny = [], folders = [], hide = [], confine = false, network, ask } = add;
  const lifted = lift.map(({ name, values = [] }) => ["lifted", name, ...values].join(" "));
  const done = [...(clear ? ["cleared"] : []), ...lifted, ...limitPhrases(add)];
  if (done.length === 0) return tell(...describeLimits(await currentLimits(ports), link));
  const narrowing = { deny, folders, hide, confine, network, ask };
  const change: LimitChange = {
    tool: "limit",
    link,
    args: { ...add, deny, folders, hide, confine, clear, ...(lift.length > 0 && { lift }) },
    detail: `${done.join("; ")}.`,
    narrows: limitPhrases(narrowing).length > 0 ? narrowing : undefined,
    lifts: clear || lift.length > 0,
    replacesDamaged: clear && link === undefined,
    apply: (before) => withLimits(before, link, edit),
  };
  const { before, after } = await changeLimits(ports, change, tell);
  tell(
    ...lift.flatMap((one) => liftNotes(before, after, link, one)),
    ...folderNotes(clear ? after : before, link, folders),
    ...describeLimits({ ...after, damaged: undefined }, link),
    ...(await pinLimits(ports, limitsFor(after, link ?? ""), edit, link === undefined)),
  );
  const problem =
    confine || network ? await (await ports.confinement()).problem({ network: network !== undefined }) : undefined;
  if (problem !== undefined) tell(`Warning: every command will be refused. ${problem}`);
}
