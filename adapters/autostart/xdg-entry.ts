import type { Machine } from "../../ports/machine.js";
import { carriedSettings, requirePrintable, throughShell } from "./entry.js";

export const DESKTOP_FILE = "intentic-host.desktop";

/** Escaped twice: once as a quoted argument, and once as the value of a key. */
export function desktopWords(words: readonly string[]): string {
  return words
    .map(
      (word) =>
        `"${word
          .replace(/["`$\\]/g, "\\$&")
          .replaceAll("\\", "\\\\")
          .replaceAll("%", "%%")}"`,
    )
    .join(" ");
}

export function desktopText(machine: Machine, command: readonly string[]): string {
  requirePrintable(command);
  // The program's path may hold no `=`, and launchers look for it before they undo every escape.
  const isPlain = !/[=%"'`$\\]/.test(command[0] ?? "");
  const settings = carriedSettings(machine).map((setting) => setting.join("="));
  const prefix = settings.length > 0 ? ["/usr/bin/env", ...settings] : [];
  return `[Desktop Entry]
Type=Application
Name=Intentic host agent
Comment=Lets your sandboxes work on this computer
Exec=${desktopWords([...prefix, ...(isPlain ? command : throughShell(command))])}
Terminal=false
`;
}
