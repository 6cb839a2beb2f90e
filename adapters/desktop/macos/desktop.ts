import { type DesktopPort, Unavailable } from "../../../ports/desktop.js";
import { Failure, messageOf } from "../../../ports/failure.js";
import type { ScreenPort } from "../../../ports/screen.js";
import { captureThroughFile } from "../common/capture.js";
import { failureOf, problemsOf, Programs, type DesktopDeps } from "../common/programs.js";

/** launchd gives an agent no locale, and pbcopy would then take text for Mac Roman. */
const programsOf = (deps: DesktopDeps): Programs =>
  new Programs(deps, {
    ...deps.machine.env,
    PATH: `${deps.machine.env["PATH"] ?? ""}:/usr/bin:/usr/sbin`,
    LC_ALL: "en_US.UTF-8",
  });

const unsupported = (): Promise<never> =>
  Promise.reject(
    new Unavailable(
      "The pointer, the keyboard and the list of windows are not supported on macOS.",
      "Use screenshot, open, the browser tools, or osascript through run_command.",
    ),
  );

export function createMacScreen(deps: DesktopDeps): ScreenPort {
  const programs = programsOf(deps);
  return {
    capture: (_permit, signal) =>
      captureThroughFile(programs, "screencapture", ["-x", "-m", "-t", "png"], signal).catch((error: unknown) => {
        throw new Failure(
          `${messageOf(error)} The computer's owner can allow Screen Recording in System Settings, under ` +
            `Privacy & Security.`,
        );
      }),
    problems: () => problemsOf(() => programs.need("screencapture")),
  };
}

/** `open` hands its target to launchd and exits, so the app is never our child. */
export function createMacDesktop(deps: DesktopDeps): DesktopPort {
  const programs = programsOf(deps);
  const run = async (name: string, args: string[], input?: string): Promise<void> => {
    await programs.output(name, args, { input });
  };
  return {
    layout: unsupported,
    windows: unsupported,
    focus: unsupported,
    point: unsupported,
    press: unsupported,
    type: unsupported,
    readClipboard: async () => (await programs.output("pbpaste", [])).toString(),
    writeClipboard: (_permit, text) => run("pbcopy", [], text),
    async openApp(_permit, name) {
      const result = await programs.attempt("open", ["-a", name]);
      if (result.code !== 0 && !result.stderr.includes("Unable to find application")) throw failureOf("open", result);
      return result.code === 0;
    },
    openUrl: (_permit, url) => run("open", [url]),
    openFile: ({ path }) => run("open", [path]),
    problems: () => problemsOf(unsupported),
  };
}
