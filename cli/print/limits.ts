import { readLimits } from "../../adapters/state/limits-file.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { limitsFor } from "../../domain/limits/link-limits.js";
import { limitPhrases } from "../../domain/grant/effective-grant.js";
import { quote } from "../../domain/common/text.js";
import { Failure } from "../../ports/failure.js";
import type { LimitSet, OwnerLimits } from "../../ports/limits.js";
import { changeLimits, changeSet, changeSetsFrom, damagedLimits, limitedLink } from "../../domain/owner/limits.js";
import { assemble } from "../container.js";
import { say } from "./output.js";
import { typedFolder } from "../flags/folder.js";
import { typedSwitches } from "../flags/values.js";

const MAX_GLOB_CHARS = 4096;

export interface LimitOptions {
  readonly sandbox: string | undefined;
  readonly deny: readonly string[];
  readonly folders: readonly string[];
  readonly hide: readonly string[];
  readonly confine: boolean;
  readonly clear: boolean;
}

function typedGlob(typed: string): string {
  // cmd.exe hands single quotes on.
  const glob = typed
    .trim()
    .replace(/^(["'])(.*)\1$/, "$2")
    .replace(/^(\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[\\/])/i, "~");
  if (glob === "" || glob.length > MAX_GLOB_CHARS)
    throw new Failure("--hide needs a glob, such as '.env*' or '~/notes/private'.");
  if (glob.startsWith("!") || glob.split(/[\\/]/).includes(".."))
    throw new Failure(`--hide can't use "!" or "..", as in ${quote(glob)}. Give a name, or a path from ~ or /.`);
  return glob;
}

/** A comma between globs such as `*.key,.env` parts a list. Anywhere else it could belong to a name. */
function typedGlobs(typed: string): string[] {
  const pieces = typed.split(/,(?![^{]*\})/);
  if (pieces.length > 1 && !pieces.every((piece) => /^\s*[.~*]/.test(piece))) {
    throw new Failure(
      `The comma in --hide ${quote(typed)} could part a list or belong to a name. Give one --hide for each glob, or write ? for a comma in a name.`,
    );
  }
  return pieces.map(typedGlob);
}

const union = <T>(before: readonly T[] | undefined, added: readonly T[]): T[] | undefined =>
  before || added.length > 0 ? [...new Set([...(before ?? []), ...added])] : undefined;

function phrases({ deny = [], folders = [], hide = [], confine = false }: LimitSet): string[] {
  return limitPhrases({ deny, folders, hide, confine });
}

function warnings(limits: OwnerLimits, link: string | undefined): string[] {
  // Any link that is free to act could lift another link's limits, so only those for all links count here.
  const { deny, confine } = limitsFor(limits, "");
  const own = link === undefined ? "" : " from any link";
  return [
    !deny.includes("shell") &&
      !confine &&
      `Warning: while "Run commands" is on, a command${own} can get around these limits or change them. \`intentic-host limit --confine\` or \`--deny shell\` stops that.`,
    !deny.includes("control") &&
      `Warning: while "Use the mouse and keyboard" is on, a sandbox can change these limits through a terminal. \`intentic-host limit --deny control\` stops that.`,
  ].filter((line) => line !== false);
}

function show(limits: OwnerLimits, link: string | undefined): void {
  if (limits.damaged !== undefined) throw damagedLimits(limits.damaged);
  const sets = [
    ["every link", limits.all] as const,
    ...Object.entries(limits.links).filter(([name]) => link === undefined || name === link),
  ];
  const lines = sets.flatMap(([name, set]) =>
    phrases(set).length > 0 ? [`Limits for ${name}:`, ...phrases(set).map((phrase) => `  ${phrase}`)] : [],
  );
  say(
    ...(lines.length > 0
      ? [...lines, ...warnings(limits, link)]
      : ["No limits are set: the grant that each sandbox pushes holds as it is."]),
  );
}

export async function limit(options: LimitOptions): Promise<void> {
  const assembly = assemble(thisMachine());
  const link = limitedLink(assembly, options.sandbox);
  const { clear, confine } = options;
  const deny = typedSwitches(options.deny);
  const hide = options.hide.flatMap(typedGlobs);
  const folders = await Promise.all(options.folders.map((typed) => typedFolder(typed, assembly.machine)));
  const added = phrases({ deny, folders, hide, confine });
  if (!clear && added.length === 0) return show(readLimits(assembly.machine.stateDir), link);

  const limits = await changeLimits(assembly, {
    tool: "limit",
    link,
    args: { deny, folders, hide, confine, clear },
    detail: `${[...(clear ? ["cleared"] : []), ...added].join("; ")}.`,
    replacesDamaged: clear && link === undefined,
    apply: (before) =>
      changeSet(clear ? changeSetsFrom(before, link, ({ pause }) => ({ pause })) : before, link, (set) => ({
        pause: set.pause,
        deny: union(set.deny, deny),
        // Adding to a list of folders would widen it unnoticed, so a new list takes the old one's place.
        folders: folders.length > 0 ? folders : set.folders,
        hide: union(set.hide, hide),
        confine: confine || set.confine,
      })),
  });
  show(limits, link);
  const problem = confine ? await (await assembly.confinement()).problem() : undefined;
  if (problem !== undefined) say(`Warning: every command will be refused. ${problem}`);
}
