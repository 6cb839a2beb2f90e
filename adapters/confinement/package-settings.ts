import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path/posix";
import type { Machine } from "../../ports/machine.js";
import { statsOf, trace } from "./links.js";
import type { Mounts } from "./mounts.js";
import { shortHash } from "./private-folders.js";

const MAX_BYTES = 256 * 1024;

const IN_HOME = `.npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .condarc .mambarc .gemrc .m2/settings.xml
  .cargo/config.toml`.split(/\s+/);
const IN_CONFIG = "pip/pip.conf pnpm/rc uv/uv.toml pypoetry/config.toml go/env".split(" ");
const VARIABLES = /^(npm_config_userconfig|PIP_CONFIG_FILE|UV_CONFIG_FILE|CONDARC)$/i;

const SECRET_NAME = String.raw`[\w-]*(?:token|secret|passw(?:or)?d|passphrase|auth(?:ident)?|username|key|otp)`;
const IN_BRACES = new RegExp(String.raw`(?<=[{,])\s*"?${SECRET_NAME}"?\s*[=:]\s*(?:"[^"]*"|'[^']*')\s*,?`, "gi");
const AS_LINE = new RegExp(String.raw`^[\s"':-]*(?:[^\s=]*[:.])?${SECRET_NAME}(?:\[\])?["']?(?:\s*[=:]|\s+\S)`, "i");

/** A name and password before the host of a URL. */
export const withoutLogin = (text: string): string => text.replace(/(?<=:\/\/)[^\s/"']*@/g, "");

/** Comments go too, since an old token is often kept in one. */
export function withoutSecrets(text: string): string {
  return withoutLogin(text)
    .replace(/<!--[^]*?-->|<(servers|username|password|passphrase)>[^]*?<\/\1>/g, "")
    .replace(IN_BRACES, "")
    .replace(/,\s*\}/g, " }")
    .split(/\r\n?|\n/)
    .filter((line) => !/^\s*[#;]/.test(line) && !AS_LINE.test(line))
    .map((line) => line.replace(/\s+[#;]\s.*/, ""))
    .join("\n");
}

/** Named by its content, so that a running command's copy is never replaced. */
function copyOf(real: string, store: string): string {
  const text = withoutSecrets(readFileSync(real, "utf8").replace(/^\ufeff/, ""));
  const copy = join(store, shortHash(text));
  if (statsOf(copy)) return copy;
  mkdirSync(store, { recursive: true, mode: 0o700 });
  writeFileSync(`${copy}.${process.pid}`, text, { mode: 0o600 });
  renameSync(`${copy}.${process.pid}`, copy);
  return copy;
}

/** Shows the owner's package managers' settings without their credentials, so that commands use the same registries. */
export function showPackageSettings(
  mounts: Mounts,
  { home, env }: Machine,
  store: string,
  isHidden: (path: string) => boolean,
): void {
  const config = env["XDG_CONFIG_HOME"] ?? join(home, ".config");
  const named = Object.entries(env).flatMap(([name, path]) => (VARIABLES.test(name) && path ? [path] : []));
  const places = [...IN_HOME.map((name) => join(home, name)), ...IN_CONFIG.map((name) => join(config, name)), ...named];
  for (const place of places.filter((path) => path.startsWith("/") && statsOf(path))) {
    const { links, real, stats } = trace(place);
    const isCommands = (path: string): boolean => mounts.kindAt(path) === "write";
    if (!stats?.isFile() || stats.size > MAX_BYTES || isHidden(place) || isHidden(real)) continue;
    // What a command can write it can also read as it is, or could point at another secret.
    if (isCommands(real) || links.some(({ path }) => isCommands(path))) continue;
    if (mounts.kindAt(real) === "cover" && !mounts.kinds.has(real)) continue;
    mounts.bind(real, copyOf(real, store), "read");
    for (const { path, target } of links) mounts.links.set(path, target);
  }
}
