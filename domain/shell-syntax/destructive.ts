import type { Platform } from "../../ports/machine.js";
import type { ProgramRun } from "./programs-run.js";
import type { Dialect } from "./simple-commands.js";

/**
 * Programs that destroy files, system state or containers. Each row has their names, then the words that make them do
 * so, in any order, then the words that make them harmless again. A pattern is for a whole word; a space means "and".
 */
type Row = readonly [names: string, when?: string, unless?: string];

const OPERAND = "[^-].*";
const flag = (letters: string, long: string): string => String.raw`-(?=[a-zA-Z]*[${letters}])[a-zA-Z]+|--(?:${long})`;
const DRY_RUN = flag("n", "dry-run");
const DISK = String.raw`/dev/(?:[shv]d|xvd|nvme|mmcblk|r?disk|md|dm-|mapper/).*`;
const ENGINES = "docker|podman|nerdctl|docker-compose|podman-compose";

const EVERYWHERE: readonly Row[] = [
  ["rm|unlink|shred|srm|rimraf", OPERAND],
  ["find", "-delete"],
  ["truncate", "-[a-z]*s.*|--size.*", String.raw`(?:-s|--size=)?\+.*`],
  ["rsync", "--del(?:ete.*)?|--remove-source-files", DRY_RUN],
  ["dd", "of=(?!/dev/(?:null|stdout|stderr)$).*"],
  [String.raw`mkfs(?:\.\w+)?|mke2fs|mkswap|newfs\w*|blkdiscard|(?:lv|vg|pv)remove`, OPERAND],
  ["wipefs", flag("ao", "all|offset")],
  ["fdisk|sfdisk|gdisk|sgdisk|parted", DISK, "-[lpd]|--(?:list|print|dump)|print"],
  ["diskutil", "(?:erase|secureErase|zero|random|partition|reformat|delete).*"],
  ["zfs|zpool|cryptsetup", "destroy|erase|luksFormat"],
  ["tee", DISK],
  ["chmod|chown|chgrp", `${flag("R", "recursive")} /(?:bin|boot|etc|home|lib|usr|var|Users|System)?/?\\*?|~/?`],
  ["shutdown|reboot|halt|poweroff", "", "-c|/a"],
  ["systemctl", "reboot|halt|poweroff|kexec"],
  ["userdel|deluser|groupdel", OPERAND],
  ["crontab", "-i?ri?"],
  ["apt|apt-get|dnf|yum|zypper|snap", "remove|purge|autoremove|erase", "-s|--(?:dry-run|simulate)"],
  ["pacman|dpkg|rpm", "-R[cnsu]*|-[rPe]|--(?:remove|purge|erase)", "--(?:print|dry-run|test)"],
  ["brew|flatpak|winget|choco|helm uninstall", "", "--dry-run"],
  ["terraform|tofu|pulumi destroy"],
  ["dropdb", OPERAND],
  ["git reset", "--hard"],
  ["git clean", flag("f", "force"), DRY_RUN],
  ["git checkout", String.raw`--|\.|-f|--force`, "--ours|--theirs"],
  ["git switch", "-f|--force|--discard-changes"],
  ["git branch", "-D"],
  ["git worktree", "remove -f+|--force"],
  ["git reflog", "expire|delete", DRY_RUN],
  ["git restore", OPERAND, "--staged|-S"],
  ["git restore", "--worktree|-W"],
  ["git rm", flag("f", "force"), `--cached|${DRY_RUN}`],
  ["git stash", "drop|clear", "push|save|-m"],
  ["git push", `${flag("fd", "force|delete|mirror")}|[+:].+`, DRY_RUN],
  [`${ENGINES} rm|rmi`],
  [`${ENGINES} container|image|volume|network|system|builder|buildx|pod|machine`, "rm|remove|prune|reset", "exec|run"],
  [`${ENGINES} compose`, "rm|down", "exec|run"],
  [`${ENGINES} down`],
  ["kubectl delete", "", "--dry-run.*"],
  ["ic sandbox", "remove"],
  ["wsl", "--unregister"],
];

const ON_WINDOWS: readonly Row[] = [
  ["remove-item|ri|del|erase|rd|rmdir|clear-content|clc|remove-itemproperty", OPERAND],
  ["format", "[a-z]:.*"],
  ["format-volume|clear-disk|initialize-disk|remove-partition|diskpart|clear-recyclebin"],
  ["stop-computer|restart-computer|remove-localuser|remove-service"],
  ["reg|sc|vssadmin|bcdedit|schtasks", "/?delete"],
  ["robocopy", "/mir|/purge", "/l"],
];

const HARMLESS = /^(?:--help|--version|\/\?|-\?|-whatif(?::\$true)?)$/i;
/** Options that come before a subcommand and take the next word. */
const BEFORE_SUBCOMMAND = /^(?:-[CcHfpn]|--(?:git-dir|work-tree|context|host|namespace|project-\w+|.*file|.*config))$/;

const whole = (pattern: string, flags: string): RegExp => new RegExp(`^(?:${pattern})$`, flags);

const compile = (rows: readonly Row[], flags: string) =>
  rows.map(([names, when = "", unless]) => {
    const patterns = (text: string): RegExp[] => text.split(" ").flatMap((each) => (each ? whole(each, flags) : []));
    const [name, subcommand] = patterns(names);
    return { name, subcommand, when: patterns(when), unless: patterns(unless ?? "") };
  });

const POSIX_RULES = compile(EVERYWHERE, "s");
const RULES = { posix: POSIX_RULES, windows: [...POSIX_RULES, ...compile(ON_WINDOWS, "is")] };
const IS_DISK = whole(DISK, "");
const NAMES = [...EVERYWHERE, ...ON_WINDOWS].map(([names]) => names.split(" ")[0]).join("|");
const MENTION = new RegExp(String.raw`${DISK}|(?:\b|\\n)(?:${NAMES})\b`, "i");

function destructionBy({ name, args, outputs, dialect }: ProgramRun): string | undefined {
  if (outputs.some((file) => IS_DISK.test(file))) return "writing to a disk's device";
  if (args.some((word) => HARMLESS.test(word))) return undefined;
  const at = args.findIndex((word, index) => !word.startsWith("-") && !BEFORE_SUBCOMMAND.test(args[index - 1] ?? ""));
  const rule = RULES[dialect].find(({ name: names, subcommand, when, unless }) => {
    if (!names?.test(name) || (subcommand && !subcommand.test(args[at] ?? ""))) return false;
    const has = (pattern: RegExp): boolean => args.slice(subcommand ? at + 1 : 0).some((word) => pattern.test(word));
    return when.every(has) && !unless.some(has);
  });
  return rule && `this use of \`${rule.subcommand ? `${name} ${args[at]}` : name}\``;
}

export const dialectOf = (platform: Platform, shellName: string): Dialect =>
  platform === "win32" || /(?:pwsh|powershell)[^\\/]*$/i.test(shellName) ? "windows" : "posix";

/** Most commands name none of these programs, and so never load the parser. */
export const mayDestroy = (script: string): boolean =>
  MENTION.test(script) || MENTION.test(script.replace(/['"\\]/g, ""));

/** What in a script is recognisably destructive, in words that hold none of its operands. It catches accidents only. */
export async function destructionIn(script: string, dialect: Dialect): Promise<string | undefined> {
  if (!mayDestroy(script)) return undefined;
  const { programsRun } = await import("./programs-run.js");
  for await (const run of programsRun(script, dialect)) {
    const found = destructionBy(run);
    if (found !== undefined) return found;
  }
  return undefined;
}
