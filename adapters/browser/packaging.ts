import { readFileSync, realpathSync, statSync } from "node:fs";

const MAX_LAUNCHER_BYTES = 64 * 1024;

/** A program's paths, and its commands if it is a script: Ubuntu's `chromium-browser` wraps a snap. */
function cluesTo(file: string): string {
  try {
    const content = statSync(file).size <= MAX_LAUNCHER_BYTES ? readFileSync(file, "latin1") : "";
    const commands = content.startsWith("#!") ? content.replace(/^\s*#.*/gm, "") : "";
    return [file, realpathSync(file), commands].join("\n");
  } catch {
    // Starting it will say what is wrong with it.
    return "";
  }
}

export function packagingOf(file: string): "snap" | "flatpak" | undefined {
  const clues = cluesTo(file);
  if (/\/snap\/bin\/|\/bin\/snap$|\bsnap run\b/m.test(clues)) return "snap";
  return /\/flatpak\/exports\/|\bflatpak run\b/.test(clues) ? "flatpak" : undefined;
}

export const isChromiumSnap = (file: string): boolean =>
  /(\/snap\/bin\/|\bsnap run +)chromium(?![\w.-])/.test(cluesTo(file));
