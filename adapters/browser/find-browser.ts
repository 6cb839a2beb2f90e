import { posix, win32 } from "node:path";
import { Failure } from "../../ports/failure.js";
import { type Machine, searchPath, variable } from "../../ports/machine.js";
import { isProgram } from "../process/find-program.js";

export const BROWSER_SETTING = "INTENTIC_HOST_BROWSER";

type Where = Pick<Machine, "platform" | "env" | "home">;

const LINUX_NAMES = [
  "google-chrome-stable",
  "google-chrome",
  "microsoft-edge-stable",
  "microsoft-edge",
  "chromium",
  "chromium-browser",
];
const MAC_APPS = ["Google Chrome", "Microsoft Edge", "Chromium"];
const WINDOWS_PROGRAMS = [
  "Google\\Chrome\\Application\\chrome.exe",
  "Microsoft\\Edge\\Application\\msedge.exe",
  "Chromium\\Application\\chrome.exe",
];

function usualPlaces(machine: Where): string[] {
  if (machine.platform === "win32") {
    const bases = ["LOCALAPPDATA", "ProgramFiles", "ProgramFiles(x86)"].flatMap(
      (name) => variable(machine, name) || [],
    );
    return WINDOWS_PROGRAMS.flatMap((program) => bases.map((base) => win32.join(base, program)));
  }
  if (machine.platform === "darwin")
    return MAC_APPS.flatMap((app) =>
      ["/", machine.home].map((base) => posix.join(base, "Applications", `${app}.app`, "Contents/MacOS", app)),
    );
  const folders = [...searchPath(machine), "/usr/bin", "/snap/bin"];
  return LINUX_NAMES.flatMap((name) => folders.map((folder) => posix.join(folder, name)));
}

function namedPlaces(machine: Where, setting: string): string[] {
  const paths = machine.platform === "win32" ? win32 : posix;
  const named = setting.replace(/^~(?=[\\/])/, () => machine.home);
  const spellings = machine.platform === "win32" ? [named, `${named}.exe`] : [named];
  return paths.isAbsolute(named)
    ? spellings
    : searchPath(machine).flatMap((folder) => spellings.map((name) => paths.join(folder, name)));
}

/** The browser's executable, or why there is none and what to do. It only looks at the disk. */
export function findBrowser(machine: Where, exists: (path: string) => boolean = isProgram): string | Failure {
  const setting = variable(machine, BROWSER_SETTING)
    ?.trim()
    .replace(/^"(.*)"$/, "$1");
  if (setting) {
    return (
      namedPlaces(machine, setting).find(exists) ??
      new Failure(
        `${BROWSER_SETTING} names "${setting}", which is not a program. ` +
          `The owner can set it to the full path of Chrome, Edge or Chromium, or unset it.`,
      )
    );
  }
  return (
    usualPlaces(machine).find(exists) ??
    new Failure(
      `No Chrome, Edge or Chromium was found on this computer. ` +
        `The owner can install one, or set ${BROWSER_SETTING} to its full path.`,
    )
  );
}
