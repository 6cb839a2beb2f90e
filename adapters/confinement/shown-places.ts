import { basename, dirname, join } from "node:path/posix";
import { type Machine, searchPath } from "../../ports/machine.js";
import { isWithin } from "./links.js";

const words = (text: string): string[] => text.trim().split(/\s+/);

const SYSTEM = words(`
  /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /var/lib /var/cache /var/db /var/opt /nix /gnu /snap
  /home/linuxbrew/.linuxbrew /run/current-system /etc/resolv.conf /etc/hosts /etc/localtime`);

const PROFILES = words(`
  .profile .bash_profile .bash_login .bashrc .bash_aliases .bashrc.d .zshenv .zprofile .zlogin .zshrc .kshrc
  .inputrc .terminfo .config/fish .config/zsh .config/powershell .gitconfig .config/git/config .config/git/ignore`);

/** Caches are left out where a tool keeps them apart, so that it can make new ones in the private home. */
const TOOLCHAINS = words(`
  .nvm .fnm .volta .nodenv .n .bun/bin .bun/install/global .deno/bin .deno/env .npm-global .yarn/bin .pyenv .rye
  .pixi .rbenv .rvm .gem/ruby .cargo/bin .cargo/env .cargo/env.fish .cargo/config.toml .rustup go/bin sdk .goenv
  .gvm .sdkman .jenv .jdks .dotnet/tools .dotnet/sdk .dotnet/shared .dotnet/host .dotnet/dotnet .ghcup .opam .elan
  .juliaup .asdf .tool-versions .config/mise .linuxbrew .nix-profile miniconda3 anaconda3 miniforge3 mambaforge
  micromamba .conda/envs .virtualenvs bin .local/bin .local/lib .local/pipx .local/share/fnm .local/share/mise
  .local/share/pnpm .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/share/virtualenvs
  .local/share/pypoetry .local/share/gem .local/share/powershell/Modules`);

/** What the programs in a `bin` folder load from beside it. */
const BESIDE_BIN = words("lib lib64 libexec include pyvenv.cfg");

const CERTIFICATE_VARIABLES = words("NODE_EXTRA_CA_CERTS SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE");

/** What a confined command may read besides the allowed folders: the system, the login profile and toolchains. */
export function shownPlaces(machine: Machine, programFolders: readonly string[]): string[] {
  const { home, env } = machine;
  const onPath = [...searchPath(machine), ...programFolders].filter(
    (folder) => !isWithin(folder, home) && !/^\/(tmp|run)\/?$/.test(folder),
  );
  const beside = onPath
    .filter((folder) => basename(folder) === "bin" && dirname(folder) !== home)
    .flatMap((folder) => BESIDE_BIN.map((name) => join(dirname(folder), name)));
  const certificates = CERTIFICATE_VARIABLES.map((name) => env[name] ?? "").filter((path) => path.startsWith("/"));
  return [
    ...new Set([
      ...SYSTEM,
      ...[...PROFILES, ...TOOLCHAINS].map((name) => join(home, name)),
      ...onPath,
      ...beside,
      ...certificates,
    ]),
  ];
}
