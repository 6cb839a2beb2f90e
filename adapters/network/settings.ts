import { delimiter, join, resolve } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../ports/failure.js";
import { type Machine, variable } from "../../ports/machine.js";
import { withLock } from "../state/file-lock.js";
import { readJson, validate, writeJson } from "../state/state-file.js";
import type { Log } from "../../ports/audit.js";

interface Deps {
  readonly machine: Machine;
  readonly log: Log;
}

const PROXY_NAMES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] as const;
const TRUST_NAMES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"] as const;

type ProxyName = (typeof PROXY_NAMES)[number];

/** A file or folder of CAs, by its full path, and the variable that named it. */
export interface CaSource {
  readonly setting: string;
  readonly path: string;
}

export interface NetworkSettings {
  /** An empty value is a setting too: it switches a remembered one off. */
  readonly proxies: { readonly [Name in ProxyName]?: string };
  readonly cas: readonly CaSource[];
}

const saved = z.object({
  savedAt: z.number(),
  proxies: z.record(z.string(), z.string()),
  cas: z.readonly(z.array(z.object({ setting: z.string(), path: z.string() }))),
});
const byOrigin = z.record(z.string(), saved);
type Remembered = z.infer<typeof byOrigin>;

export const networkFile = (stateDir: string): string => join(stateDir, "network.json");

const originOf = (url: URL): string => url.origin.replace(/^ws/, "http");

/** `set NAME="value"` in cmd.exe keeps the quotes. */
const tidy = (typed: string): string =>
  typed
    .trim()
    .replace(/^(["'])(.*)\1$/, "$2")
    .trim();

const pathsIn = (name: string, value: string): string[] =>
  (name === "SSL_CERT_DIR" ? value.split(delimiter) : [value]).filter(Boolean);

type Place = Pick<Machine, "env" | "platform" | "home">;

/** The CA variables as full paths, which mean the same to an agent that runs in another folder. */
export function trustInEnvironment(machine: Place): Record<string, string> {
  const full = (path: string): string => resolve(path.replace(/^~(?=[\\/])/, () => machine.home));
  const typed = TRUST_NAMES.map(
    (name) =>
      [
        name,
        pathsIn(name, tidy(variable(machine, name) ?? ""))
          .map(full)
          .join(delimiter),
      ] as const,
  );
  return Object.fromEntries(typed.filter(([, paths]) => paths !== ""));
}

export function settingsInEnvironment(machine: Place): NetworkSettings {
  const proxies: { [Name in ProxyName]?: string } = {};
  for (const name of PROXY_NAMES) {
    const values = [name.toLowerCase(), name].flatMap((spelling) => variable(machine, spelling) ?? []).map(tidy);
    if (values.length > 0) proxies[name] = values.find(Boolean) ?? "";
  }
  return {
    proxies,
    cas: Object.entries(trustInEnvironment(machine)).flatMap(([setting, paths]) =>
      pathsIn(setting, paths).map((path) => ({ setting, path })),
    ),
  };
}

function readRemembered({ machine, log }: Deps): Remembered {
  const file = networkFile(machine.stateDir);
  try {
    return validate(file, byOrigin, readJson(file) ?? {});
  } catch (error) {
    log(`${messageOf(error)} Its proxy and CA settings are not used. Run setup again to replace them.`);
    return {};
  }
}

/** What `setup` ran with, and this process's environment. CAs add up; of two proxy settings, the newer one holds. */
export function settingsFor(deps: Deps, url: URL, startedAt: number = performance.timeOrigin): NetworkSettings {
  const { savedAt = 0, proxies = {}, cas = [] } = readRemembered(deps)[originOf(url)] ?? {};
  const own = settingsInEnvironment(deps.machine);
  return {
    proxies: savedAt > startedAt && savedAt <= Date.now() ? proxies : { ...proxies, ...own.proxies },
    cas: [...cas, ...own.cas.filter(({ path }) => !cas.some((other) => other.path === path))],
  };
}

function change(deps: Deps, edit: (before: Remembered) => Remembered): Promise<void> {
  const file = networkFile(deps.machine.stateDir);
  return withLock(`${file}.lock`, async () => {
    const before = readRemembered(deps);
    const after = edit(before);
    if (JSON.stringify(after) !== JSON.stringify(before)) await writeJson(file, after);
  });
}

/** Kept for each sandbox, so that linking one from home does not undo the proxy that another needs. */
export function rememberSettings(deps: Deps, sandboxUrl: string, settings: NetworkSettings): Promise<void> {
  return change(deps, (before) => ({
    ...before,
    [originOf(new URL(sandboxUrl))]: { savedAt: Date.now(), ...settings },
  }));
}

/** Lays this process's settings over the remembered ones, so that a new proxy password needs no new pairing. */
export async function updateSettings(deps: Deps, sandboxUrls: readonly string[]): Promise<void> {
  const { proxies, cas } = settingsInEnvironment(deps.machine);
  if (Object.keys(proxies).length === 0 && cas.length === 0) return;
  for (const url of sandboxUrls)
    await rememberSettings(deps, url, settingsFor(deps, new URL(url), Number.POSITIVE_INFINITY));
}

/** Forgets the settings, which may hold a password, of every sandbox but these. */
export function keepSettingsOf(deps: Deps, sandboxUrls: readonly string[]): Promise<void> {
  const kept = sandboxUrls.map((url) => originOf(new URL(url)));
  return change(deps, (before) =>
    Object.fromEntries(Object.entries(before).filter(([origin]) => kept.includes(origin))),
  );
}
