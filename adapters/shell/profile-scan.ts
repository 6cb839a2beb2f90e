import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { attempt } from "../../ports/failure.js";
import { type Machine, variable } from "../../ports/machine.js";
import type { LoginShell } from "./login-shell.js";

const MAX_FILES = 400;
const MAX_FILE_BYTES = 512 * 1024;

/** What a login profile depends on, as far as its text shows. */
export interface ProfileScan {
  /** Files and folders that it reads or looks for. They need not exist. */
  readonly files: readonly string[];
  /** Folders that it puts on PATH. */
  readonly path: readonly string[];
}

type Login = LoginShell & { readonly interactive?: boolean };

function startupFiles(machine: Machine, { file, family, interactive }: Login): string[] {
  const { home } = machine;
  const config = variable(machine, "XDG_CONFIG_HOME") ?? join(home, ".config");
  const under = (folders: readonly string[], names: readonly string[]): string[] =>
    folders.flatMap((folder) => names.map((name) => join(folder, name)));
  const sh = ["/etc/profile", join(home, ".profile")];
  const zsh = ["zshenv", "zprofile", ...(interactive ? ["zshrc"] : []), "zlogin"];
  const bash = [".bash_profile", ".bash_login", ...(interactive ? [".bashrc"] : [])];
  switch (family) {
    case "sh":
      return sh;
    case "bash":
      return [...sh, ...under([home], bash), variable(machine, "BASH_ENV") ?? ""];
    case "zsh":
      return [
        ...under(["/etc", "/etc/zsh"], zsh),
        ...under(
          [home, variable(machine, "ZDOTDIR") ?? join(config, "zsh")],
          zsh.map((name) => `.${name}`),
        ),
      ];
    case "fish":
      return under(["/etc/fish", join(config, "fish")], ["config.fish", "fish_variables", "conf.d/*", "functions/*"]);
    case "powershell": {
      const documents = under(
        [home, variable(machine, "OneDrive") ?? home],
        ["Documents/PowerShell", "Documents/WindowsPowerShell"],
      );
      const profiles = under(
        [dirname(file), join(config, "powershell"), ...documents],
        ["profile.ps1", "Microsoft.PowerShell_profile.ps1"],
      );
      return machine.platform === "win32" ? profiles : [...sh, ...profiles];
    }
  }
}

const WORD = String.raw`(?:"[^"\n]{0,500}"|'[^'\n]{0,500}'|[^\s;&|<>()"']){1,500}`;
const ASSIGNMENT =
  String.raw`(?:\$(?:env:)?(?<psName>\w+) *\+?= *|\b(?<name>\w+)=|` +
  String.raw`\bset(?: -\w+)* (?<fishName>\w+) )(?<value>${WORD})`;
const READ =
  String.raw`(?:(?:^|[\s;&|({\\])(?:\.|source|cat|Get-Content|Import-Module|Test-Path|-[defrsx])[ \t]+|` +
  String.raw`<[ \t]*)(?<read>${WORD})`;
const LIST = String.raw`\b(?<listKind>for \w+ in|fish_add_path)(?<list>(?:[ \t]+${WORD}){1,50})`;
const STATEMENT = new RegExp(`${LIST}|${ASSIGNMENT}|${READ}`, "gm");

/**
 * Follows `source`, `.` and the like through plain variables and globs. It runs nothing, so a computed path is
 * missed.
 */
export function scanProfile(
  machine: Machine,
  shell: Login,
  mayRead: (file: string) => boolean = () => true,
): ProfileScan {
  const files = new Set<string>();
  const path = new Set<string>();
  const variables = new Map([["HOME", machine.home]]);
  const expand = (word: string, from: string): string =>
    word
      .replace(/["']/g, "")
      .replace(/(^|:)~(?=[\\/]|$)/g, "$1$HOME")
      .replace(
        /\$\{(\w+)(?::?[-=]([^{}]*))?\}/g,
        (_all, name: string, fallback?: string) => variables.get(name) ?? variable(machine, name) ?? fallback ?? "\0",
      )
      .replace(/\$(?:env:)?(\w+)/g, (_all, name: string) =>
        name === "PSScriptRoot"
          ? dirname(from)
          : name === "PATH"
            ? ""
            : (variables.get(name) ?? variable(machine, name) ?? "\0"),
      )
      .slice(0, 4096);
  const isPlain = (word: string): boolean =>
    isAbsolute(word) && !word.includes("\0") && !/^\/(dev|proc|sys)(\/|$)/.test(word);

  const visit = (word: string): void => {
    if (!isPlain(word) || files.size >= MAX_FILES) return;
    const wild = word.search(/[*?[{]/);
    const file = resolve(wild < 0 ? word : dirname(`${word.slice(0, wild)}x`));
    if (wild >= 0) {
      files.add(file);
      for (const name of attempt(() => readdirSync(file)) ?? []) if (!/[*?[{]/.test(name)) visit(join(file, name));
      return;
    }
    if (files.has(file)) return;
    const stats = attempt(() => statSync(file, { throwIfNoEntry: false }));
    // A folder that is only tested for changes whenever anything in it does, which says nothing about the profile.
    if (stats?.isDirectory()) return;
    files.add(file);
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES || !mayRead(file)) return;
    const text = attempt(() => readFileSync(file, "utf8")) ?? "";
    if (!text.includes("\0")) follow(text.replace(/^[ \t]*#.*/gm, ""), file);
  };

  const follow = (text: string, from: string): void => {
    for (const { groups = {} } of text.matchAll(STATEMENT)) {
      const name = groups["name"] ?? groups["psName"] ?? groups["fishName"];
      const words = (groups["list"]?.match(new RegExp(WORD, "g")) ?? [groups["value"] ?? groups["read"] ?? ""]).map(
        (word) => expand(word, from),
      );
      if (name === "PATH" || groups["listKind"] === "fish_add_path")
        for (const folder of words.flatMap((word) => word.split(":")).filter(isPlain)) path.add(resolve(folder));
      else if (name === undefined) words.forEach(visit);
      else if (isPlain(words[0] ?? "")) variables.set(name, words[0] ?? "");
      // Such as X="$(cat file)".
      if (groups["value"]?.includes("$("))
        follow(groups["value"].slice(groups["value"].indexOf("$(") + 1).replaceAll('"', ""), from);
    }
  };

  startupFiles(machine, shell).forEach(visit);
  return { files: [...files], path: [...path] };
}

/** Differs once any of the files has been changed, made, replaced or removed. */
export function fingerprint(files: readonly string[]): string {
  return files
    .map((file) => attempt(() => statSync(file, { throwIfNoEntry: false })))
    .map((stats) => stats && `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`)
    .join();
}
