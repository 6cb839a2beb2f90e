import { Failure } from "../../ports/failure.js";
import { NAMES_A_PROGRAM } from "../../ports/git-config.js";
import { searchPath, variable } from "../../ports/machine.js";
import type { Inspector } from "../../ports/paths.js";
import type { GitCode, GitRole } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { splitPath } from "../paths/names.js";
import { expandHome, type PathRules, pathRules } from "../paths/path-rules.js";
import { inspectorOf, linksOn, wayOf } from "./disk-view.js";
import { type GitSetting, parseGitConfig } from "./git-config.js";
import { linkTargets } from "./resolved-policy.js";

const MAX_CONFIGS = 20_000;
const MAX_INCLUDE_DEPTH = 10;
const MAX_SUBMODULE_NAME_DEPTH = 16;
const INCLUDE = /^include(if)?\.path$/;
const NAMES_RULES = /^(core\.(excludesfile|attributesfile|hookspath)|commit\.template|init\.templatedir)$/;

/** Git's own test, whatever the folder is called. */
export const isGitFolder = (has: (name: string) => boolean): boolean =>
  has("HEAD") && (has("commondir") || (has("objects") && has("refs")));

export interface FoundGitCode extends GitCode {
  /** The git folder that it serves. Undefined for the user's and the system's settings. */
  readonly repository: string | undefined;
  /** A setting or a link names it, so it would seem an ordinary file while the repository is elsewhere. */
  readonly configured: boolean;
}

type Origin = Pick<FoundGitCode, "repository" | "configured" | "role">;

/** The one description of which files make git run code. It follows the pointers that git follows. */
export class GitLayout {
  readonly #ports: Ports;
  readonly #rules: PathRules;
  readonly #disk: Inspector;
  readonly #found: FoundGitCode[] = [];
  readonly #visited = new Set<string>();
  readonly #shared: GitSetting[] = [];
  #configsRead = 0;

  private constructor(ports: Ports) {
    this.#ports = ports;
    this.#rules = pathRules(ports.machine.platform);
    this.#disk = inspectorOf(ports.paths);
  }

  /** For those of these real folders that are working trees or git folders, and for the user's own settings. */
  static async codeOf(ports: Ports, folders: readonly string[]): Promise<FoundGitCode[]> {
    const layout = new GitLayout(ports);
    await layout.#visitSharedSettings();
    for (const folder of new Set(folders)) {
      await layout.#visitWorkingTree(folder);
      if (await layout.#isGitFolder(folder)) await layout.#visitGitFolder(folder, undefined);
    }
    return layout.#found;
  }

  async #visitSharedSettings(): Promise<void> {
    const { machine } = this.#ports;
    const origin = { repository: undefined, configured: false };
    const xdg = variable(machine, "XDG_CONFIG_HOME");
    const files = [
      "~/.gitconfig",
      "~/.config/git/config",
      xdg && `${xdg}/git/config`,
      variable(machine, "GIT_CONFIG_GLOBAL"),
      variable(machine, "GIT_CONFIG_SYSTEM") ?? "/etc/gitconfig",
    ];
    const users: Origin = { ...origin, role: "userSettings" };
    for (const file of files)
      if (file) this.#shared.push(...(await this.#readConfig(this.#at(machine.home, file), users, "file")));
    await this.#addNamed(this.#shared, [], origin);
    const rules = [
      ...["ignore", "attributes"].map((name) => `${xdg || "~/.config"}/git/${name}`),
      ...this.#shared
        .filter(({ key, value }) => NAMES_RULES.test(key) && /^[~/]/.test(value))
        .map(({ value }) => value),
    ];
    for (const file of rules) this.#mention(this.#at(machine.home, file), "userRules");
    for (const folder of new Set([...searchPath(machine), "/usr/local/bin", "/usr/bin"]))
      this.#mention(this.#at(folder, "git"), "program");
    this.#mention(this.#at(machine.stateDir, "confined-git"), "wrapper");
  }

  /** Only a confinement needs these, so it looks them up itself. */
  #mention(path: string, role: GitRole): void {
    this.#found.push({ path, links: [], ifMissing: "ignored", role, repository: undefined, configured: false });
  }

  async #visitWorkingTree(tree: string): Promise<void> {
    const dotGit = this.#at(tree, ".git");
    if (!(await this.#exists(dotGit).catch(() => false))) return;
    const pointer = /^gitdir: (.*)/s.exec((await this.#disk.text(dotGit)) ?? "")?.[1];
    const folder = await this.#real(pointer === undefined ? dotGit : this.#pointedAt(tree, pointer));
    const origin = { repository: dotGit, configured: false };
    if (pointer !== undefined) await this.#add(dotGit, "ignored", origin);
    await this.#add(this.#at(tree, ".husky"), "ignored", { ...origin, repository: tree });
    await this.#visitGitFolder(pointer === undefined ? dotGit : this.#pointedAt(tree, pointer), tree, folder);
  }

  async #visitGitFolder(spelled: string, tree: string | undefined, folder = spelled): Promise<void> {
    const visit = `${spelled}\0${tree}`;
    if (this.#visited.has(visit)) return;
    this.#visited.add(visit);
    const origin = { repository: folder, configured: false };
    const pointer = await this.#disk.text(this.#at(folder, "commondir"));
    const common = pointer === undefined ? spelled : this.#pointedAt(folder, pointer);
    const commonOrigin = { repository: await this.#real(common), configured: false };
    await this.#add(this.#at(spelled, "commondir"), "absent", origin);
    await this.#addHooks(this.#at(common, "hooks"), commonOrigin);
    const settings = await this.#readConfig(this.#at(common, "config"), { ...commonOrigin, role: "settings" }, "file");
    const perTree = settings.some(({ key }) => key === "extensions.worktreeconfig") ? "file" : "ignored";
    settings.push(...(await this.#readConfig(this.#at(folder, "config.worktree"), origin, perTree)));

    const backLink = await this.#disk.text(this.#at(folder, "gitdir"));
    if (backLink !== undefined) await this.#add(this.#at(folder, "gitdir"), "ignored", { ...origin, role: "backLink" });
    const trees = [
      ...settings.filter(({ key }) => key === "core.worktree").map(({ value }) => this.#at(folder, value)),
      ...(backLink === undefined ? [] : [splitPath(this.#rules, this.#pointedAt(folder, backLink)).folder]),
    ];
    const realTrees = await Promise.all(trees.map((each) => this.#real(each)));
    const isBare = settings.some(({ key, value }) => key === "core.bare" && value !== "false");
    // Hooks start in the working tree, but in the git folder when they receive a push.
    const bases = [...new Set([...(tree === undefined ? [] : [tree]), ...realTrees, ...(isBare ? [folder] : [])])];
    await this.#addNamed(settings, bases, { ...commonOrigin, configured: true });
    await this.#addNamed(this.#shared, bases, { ...origin, configured: true }, true);

    for (const each of realTrees) await this.#visitWorkingTree(each);
    if (pointer !== undefined) await this.#visitGitFolder(commonOrigin.repository, undefined);
    for (const name of ["modules", "worktrees"]) await this.#visitNested(this.#at(folder, name), 0);
  }

  /** A submodule's name may hold slashes, so its git folder lies at any depth. */
  async #visitNested(parent: string, depth: number): Promise<void> {
    for (const { name, kind } of await this.#disk.entries(parent)) {
      const folder = this.#at(parent, name);
      if (kind === "file") continue;
      if (
        await this.#disk.kindOf(this.#at(folder, "config")).then((has) => has === "file" || this.#isGitFolder(folder))
      )
        await this.#visitGitFolder(await this.#real(folder), undefined);
      else if (kind === "folder" && depth < MAX_SUBMODULE_NAME_DEPTH) await this.#visitNested(folder, depth + 1);
    }
  }

  /** Every include counts, whatever its condition: a sandbox can change the branch, or move the repository. */
  async #readConfig(file: string, origin: Origin, ifMissing: GitCode["ifMissing"], depth = 0): Promise<GitSetting[]> {
    await this.#add(file, ifMissing, origin);
    if (++this.#configsRead > MAX_CONFIGS) throw new Failure(`Git's settings include too many files, at ${file}.`);
    const settings = parseGitConfig((await this.#disk.text(file)) ?? "");
    const includes = depth < MAX_INCLUDE_DEPTH ? settings.filter(({ key, value }) => INCLUDE.test(key) && value) : [];
    for (const { value } of includes) {
      const included = this.#at(splitPath(this.#rules, file).folder, value);
      const role = origin.role === "settings" ? undefined : origin.role;
      settings.push(...(await this.#readConfig(included, { ...origin, role, configured: true }, "file", depth + 1)));
    }
    return settings;
  }

  /** The folders of hooks and the programs that settings name. A relative name starts at each of `bases`. */
  async #addNamed(settings: GitSetting[], bases: string[], origin: Origin, onlyRelative = false): Promise<void> {
    const places = (name: string): string[] => {
      const whole = expandHome(this.#rules, this.#ports.machine.home, name);
      if (!this.#rules.isAbsolute(whole)) return bases.map((base) => this.#at(base, name));
      return onlyRelative ? [] : [this.#at("", whole)];
    };
    for (const { key, value } of settings) {
      if (value === "") continue;
      if (key === "core.hookspath" || key === "init.templatedir") {
        for (const place of places(value)) await this.#addHooks(place, origin, bases);
      } else if (NAMES_A_PROGRAM.test(key)) {
        // Only the program itself, or the script that an interpreter is given.
        const command = value.replace(/^!\s*/, "").replace(/^(?:(?:ba|z)?sh|node|python3?|perl|ruby)\s+/, "./");
        const program = /^"([^"]+)"|^'([^']+)'|^\S+/.exec(command.replace(/^\.\/(?=[/~"'])/, ""));
        const name = program?.[1] ?? program?.[2] ?? program?.[0] ?? "";
        for (const place of name.includes("/") ? places(name) : [])
          if ((await this.#disk.kindOf(place)) !== "folder") await this.#add(place, "ignored", origin);
      }
    }
  }

  /** A repository often keeps its hooks among its sources, and links to them. */
  async #addHooks(spelled: string, origin: Origin, trees: readonly string[] = []): Promise<void> {
    const folder = await this.#real(spelled);
    // With hooks at the top of a working tree, closing their folder would close the project.
    if (trees.includes(folder)) {
      for (const name of HOOKS) await this.#add(this.#at(folder, name), "absent", origin);
      return;
    }
    await this.#add(spelled, "folder", origin);
    const { paths } = this.#ports;
    const links = (await this.#disk.entries(folder)).filter(({ kind }) => kind === "link");
    const hooks = links.map(({ name }) => this.#at(folder, name));
    if (!paths.inspector) hooks.push(...(await linkTargets(paths, folder).catch(() => [])));
    for (const hook of hooks) await this.#add(hook, "absent", { ...origin, configured: true });
  }

  async #add(spelled: string, ifMissing: GitCode["ifMissing"], origin: Origin): Promise<void> {
    const path = await this.#real(spelled);
    const links = path === spelled ? [] : linksOn(await wayOf(this.#ports.paths, this.#rules, spelled));
    this.#found.push({ path, links, ifMissing, ...origin });
  }

  async #isGitFolder(folder: string): Promise<boolean> {
    if (!(await this.#disk.kindOf(this.#at(folder, "HEAD")))) return false;
    return isGitFolder(await markersIn(this.#disk, this.#rules, folder));
  }

  async #exists(path: string): Promise<boolean> {
    const { paths } = this.#ports;
    if (paths.inspector) return (await paths.inspector.kindOf(path)) !== undefined;
    for await (const _entry of paths.descendants(path)) return true;
    return false;
  }

  #real(path: string): Promise<string> {
    return this.#ports.paths.realPath(path, true).catch(() => path);
  }

  #at(base: string, name: string): string {
    return this.#rules.absolute(expandHome(this.#rules, this.#ports.machine.home, name), base);
  }

  #pointedAt(base: string, text: string): string {
    return this.#rules.absolute(text.replace(/[\r\n]+$/, ""), base);
  }
}

const HOOKS = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
  post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
  reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change`.split(/\s+/);

export const GIT_FOLDER_MARKERS = ["HEAD", "commondir", "objects", "refs"];

/** Which of the names that mark a git folder this folder has. */
export async function markersIn(disk: Inspector, rules: PathRules, folder: string): Promise<(name: string) => boolean> {
  const kinds = await Promise.all(GIT_FOLDER_MARKERS.map((name) => disk.kindOf(rules.absolute(name, folder))));
  return (name) => kinds[GIT_FOLDER_MARKERS.indexOf(name)] !== undefined;
}
