import { type Machine, searchPath, SNAP_PROFILES, variable } from "../../ports/machine.js";
import { contains, type PathRules, pathRules } from "../paths/path-rules.js";
import { parseFolder } from "../paths/roots.js";

/**
 * `state` is never reachable, `credentials` only through a root that names it, and `code` is not writable without a
 * free shell.
 */
export type Protection = "state" | "credentials" | "code";

export interface Place {
  readonly path: string;
  readonly protection: Protection;
  /** A small folder whose files are often links into a dotfiles repository. What they lead to is protected too. */
  readonly holdsLinks?: boolean;
}

const list = (text: string): string[] => text.trim().split(/\s*[,\n]\s*/);

const STATE_FILES = list("config.json, links.json, limits.json, pins.json, audit.jsonl");

const CREDENTIALS = list(`
  .ssh, .gnupg, .aws, .azure, .kube, .oci, .docker/config.json, .password-store, .pki, .vault-token, .netrc, _netrc
  .git-credentials, .npmrc, .pypirc, .pgpass, .my.cnf, .cargo/credentials.toml, .cargo/credentials, .gem/credentials
  .terraform.d/credentials.tfrc.json, .claude/.credentials.json, .claude.json, .codex/auth.json, .Xauthority
  .mozilla, .thunderbird, .bash_history, .zsh_history, .local/share/fish/fish_history, .cache/huggingface/token
  .m2/settings.xml, .s3cfg, .local/share/keyrings, .local/share/kwalletd, snap/firefox, snap/chromium
  .var/app/org.mozilla.firefox, .var/app/com.google.Chrome, .var/app/org.chromium.Chromium
  .var/app/com.brave.Browser`);

const CONFIG_CREDENTIALS = list(`
  gcloud, gh, glab-cli, op, rclone, git/credentials, containers/auth.json, sops, 1Password, Bitwarden, mozilla
  google-chrome, google-chrome-beta, google-chrome-unstable, chromium, microsoft-edge, BraveSoftware, vivaldi, opera`);

const CODE = list(`
  .profile, .bashrc, .bash_profile, .bash_login, .bash_logout, .bash_aliases, .bashrc.d, .kshrc, .cshrc, .tcshrc
  .login, .zshenv, .zprofile, .zshrc, .zlogin, .zlogout, .oh-my-zsh, .xprofile, .xinitrc, .xsession, .xsessionrc
  .pam_environment, .gitconfig, .ssh/rc, .ssh/authorized_keys, .docker/cli-plugins, .local/bin, bin
  .local/share/systemd, .local/share/dbus-1, .local/share/applications, .cargo/env, .cargo/config.toml, .nvm/nvm.sh
  .nvm/bash_completion, .sdkman/bin, .asdf/asdf.sh, .deno/env, .fzf.bash, .fzf.zsh, .p10k.zsh, .zprezto, .vimrc
  .vim, .emacs, .emacs.d, .tmux.conf, .i3, .claude/settings.json, .codex/config.toml, .cursor/mcp.json`);

const CONFIG_CODE = list(`
  autostart, systemd, environment.d, fish, zsh, bash, nushell, powershell, direnv, starship.toml, git/config
  git/hooks, plasma-workspace/env, sway, i3, hypr, openbox, nvim, tmux`);

const HOLDS_LINKS = list(`
  .ssh, .gnupg, .aws, .kube, gh, .bashrc.d, autostart, systemd, environment.d, fish, zsh, bash, powershell, hooks
  sway, i3, hypr, LaunchAgents`);

const MAC_CREDENTIALS = list(`
  Library/Keychains, Library/Cookies, Library/Safari, Library/Application Support/Google/Chrome
  Library/Application Support/Chromium, Library/Application Support/Firefox
  Library/Application Support/Microsoft Edge, Library/Application Support/BraveSoftware`);

const ROAMING_CREDENTIALS = list(`
  Microsoft/Credentials, Microsoft/Protect, Microsoft/Crypto, Mozilla, Thunderbird, gnupg, gcloud, GitHub CLI
  Opera Software`);
const LOCAL_CREDENTIALS = list(`
  Microsoft/Credentials, Microsoft/Vault, Microsoft/Edge/User Data, Google/Chrome/User Data, Chromium/User Data
  BraveSoftware`);
const STARTUP = "Microsoft/Windows/Start Menu/Programs/Startup";
const POWERSHELL_PROFILES = list("Documents/PowerShell, Documents/WindowsPowerShell");

export function protectedPlaces(machine: Machine): Place[] {
  const rules = pathRules(machine.platform);
  const { home } = machine;
  const places: Place[] = [];
  const add = (
    protection: Protection,
    bases: readonly (string | undefined)[],
    names: readonly string[] = ["."],
  ): void => {
    for (const base of new Set(bases)) {
      if (base !== undefined && rules.isAbsolute(base))
        places.push(...names.map((name) => ({ protection, path: rules.absolute(name, rules.absolute(base, "")) })));
    }
  };
  const env = (name: string): string | undefined => variable(machine, name);
  const config = [rules.absolute(".config", home), env("XDG_CONFIG_HOME")];

  add("state", [rules.absolute(".intentic", home), machine.stateDir, machine.usualStateDir]);
  add("state", [machine.stateDir, machine.usualStateDir], STATE_FILES);
  add("state", [home], [".intentic/ic", ".intentic/ic/bin/ic", ".intentic/ic/bin/ic.exe"]);
  add("credentials", [home], CREDENTIALS);
  add("credentials", config, CONFIG_CREDENTIALS);
  add("credentials", [env("GNUPGHOME"), env("XAUTHORITY")]);
  add("code", [home], CODE);
  add("code", config, CONFIG_CODE);
  add(
    "code",
    [env("ZDOTDIR")],
    CODE.filter((name) => name.startsWith(".z")),
  );
  add("code", machine.programPaths);
  add("code", [parseFolder(env("INTENTIC_HOST_BROWSER") ?? "", machine)]);
  // The agent finds `ic`, `docker` and the screen programs on PATH.
  add(
    "code",
    searchPath(machine).filter((folder) => !contains(rules, rules.absolute(folder, ""), home)),
  );

  if (machine.platform === "win32") {
    const roaming = [rules.absolute("AppData/Roaming", home), env("APPDATA")];
    add("credentials", roaming, ROAMING_CREDENTIALS);
    add("credentials", [rules.absolute("AppData/Local", home), env("LOCALAPPDATA")], LOCAL_CREDENTIALS);
    add("code", [...roaming, env("ProgramData")], [STARTUP]);
    add("code", [home, env("OneDrive")], POWERSHELL_PROFILES);
  } else {
    add("code", ["/usr/local/bin/ic", "/etc/profile", "/etc/profile.d", "/etc/xdg/autostart"]);
  }
  // /proc shows every process's environment and memory, this agent's tokens included.
  if (machine.platform === "linux") add("credentials", ["/proc"]);
  if (machine.platform === "linux") add("state", [home], [SNAP_PROFILES]);
  if (machine.platform === "darwin") {
    add("credentials", [home], MAC_CREDENTIALS);
    add("code", [home], ["Library/LaunchAgents"]);
  }
  return places.map((place) =>
    HOLDS_LINKS.includes(place.path.split(rules.separator).at(-1) ?? "") ? { ...place, holdsLinks: true } : place,
  );
}

// Git runs hooks, and programs named in its config. `.git` itself could be swapped for a prepared copy.
const GIT_CODE =
  /\/\.git\/(?:(?:modules|worktrees)\/.+\/)?(?:(?:hooks|rebase-merge)(?:\/|$)|(?:config(?:\.worktree)?|commondir)$)/i;
const HUSKY = /\/\.husky(?:\/|$)/i;
const GIT_FOLDER = /\/\.git(?:\/(?:modules|worktrees)(?:\/[^/]+)?)?$/i;

/** Whether the name alone says that git would run this. Taking a whole `.git` away runs nothing. */
export function isGitCode(rules: PathRules, path: string, removing: boolean): boolean {
  const slashed = rules.fold(path).replaceAll(rules.separator, "/");
  return GIT_CODE.test(slashed) || HUSKY.test(slashed) || (!removing && GIT_FOLDER.test(slashed));
}
