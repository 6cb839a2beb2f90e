import { existsSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import type { Enclosure } from "../../ports/confinement.js";
import { type Environment, type Machine, variable } from "../../ports/machine.js";
import type { ProcessRunner } from "../process/runner.js";
import { powerShellEnvironment } from "../process/windows-programs.js";
import { managerEnvironment } from "../system/user-manager.js";

const SYSTEM_FILES = ["/etc/locale.conf", "/etc/default/locale", "/etc/environment"];
const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

function assignmentsIn(file: string): [string, string][] {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  const lines = text.matchAll(/^\s*(?:export\s+)?(\w+)=(["']?)(.*?)\2\s*$/gm);
  return [...lines].map(([, name = "", , value = ""]) => [name, value]);
}

function accountName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}

const defined = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));

/** What any login has, and a service or an MCP client may not have passed on. It holds nothing private. */
export function withBasics(env: Environment, { platform, home }: Machine, shell: string): Environment {
  // Python writes to a pipe in the ANSI code page, whatever the console's is.
  if (platform === "win32")
    return variable({ env, platform }, "PYTHONIOENCODING") ? env : { ...env, PYTHONIOENCODING: "utf-8" };
  const name = accountName();
  const system = env["LANG"] || env["LC_ALL"] ? [] : SYSTEM_FILES.flatMap(assignmentsIn);
  const locale = Object.fromEntries(system.filter(([key]) => /^(LANG|LC_)/.test(key)));
  const LANG = env["LC_ALL"] ? undefined : platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8";
  return defined({
    HOME: home,
    USER: name,
    LOGNAME: name,
    SHELL: shell,
    PATH: SYSTEM_PATH,
    LANG,
    ...locale,
    ...defined(env),
  });
}

/**
 * The variables of the owner's session that the agent lacks, such as its SSH agent and display. Only for unconfined
 * commands, and only where the agent's home is that session's.
 */
async function sessionEnvironment(machine: Machine, runner: ProcessRunner): Promise<Environment> {
  if (machine.platform !== "linux") return {};
  const runtime = machine.env["XDG_RUNTIME_DIR"] ?? `/run/user/${process.getuid?.()}`;
  const env = { ...machine.env, XDG_RUNTIME_DIR: runtime };
  const manager =
    existsSync(`${runtime}/systemd`) && (await managerEnvironment({ machine: { ...machine, env }, runner }));
  return { ...Object.fromEntries(assignmentsIn("/etc/environment")), ...manager };
}

/** What a shell starts in where nothing confines it. */
export async function unconfined(machine: Machine, runner: ProcessRunner, shell: string): Promise<Enclosure> {
  const env = { ...(await sessionEnvironment(machine, runner)), ...powerShellEnvironment(machine, shell) };
  return { argv: [], env: withBasics(env, machine, shell), key: "" };
}
