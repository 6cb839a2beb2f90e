import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { basename, parse } from "node:path";
import type { Machine } from "../../ports/machine.js";
import { findProgram, isProgram } from "../process/find-program.js";
import { findPowerShell } from "../process/windows-programs.js";

export type Family = "bash" | "zsh" | "fish" | "sh" | "powershell";

export interface LoginShell {
  readonly file: string;
  readonly family: Family;
}

const FAMILIES: readonly (readonly [RegExp, Family])[] = [
  [/^bash(-?[\d.]+)?$/, "bash"],
  [/^zsh(-?[\d.]+)?$/, "zsh"],
  [/^fish$/, "fish"],
  [/^pwsh(-\w+)?$/, "powershell"],
  [/^(sh|dash|ash|ksh(93)?|mksh|oksh|yash)$/, "sh"],
];

function accountShell(): string | undefined {
  try {
    return userInfo().shell ?? undefined;
  } catch {
    return undefined;
  }
}

/** The shell that commands run in. One whose language is unknown here, such as tcsh or nushell, gives way to bash. */
export function findLoginShell(machine: Machine): LoginShell {
  if (machine.platform === "win32") return { file: findPowerShell(machine), family: "powershell" };
  for (const name of [machine.env["SHELL"] || accountShell() || "bash", "/bin/bash", "bash"]) {
    const file = name.startsWith("/") ? name : findProgram(machine, name);
    const family = FAMILIES.find(([pattern]) => pattern.test(basename(name)))?.[1];
    if (file && family && isProgram(file)) return { file, family };
  }
  return { file: "/bin/sh", family: "sh" };
}

/** A login starts in the home folder. The script moves to the command's own, whatever the profile did. */
export const loginFolder = ({ home }: Machine): string => (existsSync(home) ? home : parse(home).root);
