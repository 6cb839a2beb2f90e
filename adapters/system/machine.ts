import { readFileSync } from "node:fs";
import { homedir, hostname, release, version } from "node:os";
import { posix, resolve, win32 } from "node:path";
import type { Environment, Machine, Platform } from "../../ports/machine.js";
import { programPaths } from "./program.js";

function osName(platform: Platform): string {
  const find = (file: string, pattern: RegExp): string | undefined => {
    try {
      return pattern.exec(readFileSync(file, "utf8"))?.[1];
    } catch {
      return undefined;
    }
  };
  if (platform === "win32") return `${version()} (${release()})`;
  if (platform === "darwin") {
    const plist = "/System/Library/CoreServices/SystemVersion.plist";
    return `macOS ${find(plist, /ProductVersion<\/key>\s*<string>([^<]+)/) ?? ""}`.trim();
  }
  return find("/etc/os-release", /^PRETTY_NAME=["']?([^"'\n]+)/m) ?? `Linux ${release()}`;
}

export function defaultStateDir({ platform, home }: Pick<Machine, "platform" | "home">): string {
  return (platform === "win32" ? win32 : posix).join(home, ".intentic", "host");
}

export function thisMachine(env: Environment = process.env): Machine {
  const platform = process.platform === "win32" || process.platform === "darwin" ? process.platform : "linux";
  const home = resolve(homedir());
  const movedState = env["INTENTIC_HOST_HOME"]
    ?.trim()
    .replace(/^(["'])(.*)\1$/, "$2")
    .replace(/^(~|\$HOME|%USERPROFILE%)(?=$|[\\/])/i, () => home);
  return {
    platform,
    home,
    env,
    arch: process.arch,
    os: osName(platform),
    hostname: hostname(),
    stateDir: movedState ? resolve(movedState) : defaultStateDir({ platform, home }),
    programPaths: programPaths(),
  };
}
