import { type DesktopPort, Unavailable } from "../../../ports/desktop.js";
import { Failure } from "../../../ports/failure.js";
import type { ScreenPort } from "../../../ports/screen.js";
import { howToAllow } from "../../system/mac-privacy.js";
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

/** Asks nothing of the owner. osascript is our child, so macOS answers for the same responsible process. */
const PREFLIGHT =
  'ObjC.import("CoreGraphics"); ObjC.bindFunction("CGPreflightScreenCaptureAccess", ["bool", []]); ' +
  "$.CGPreflightScreenCaptureAccess()";

async function mayRecord(programs: Programs, signal?: AbortSignal): Promise<boolean> {
  const output = await programs.output("osascript", ["-l", "JavaScript", "-e", PREFLIGHT], { signal });
  const answer = output.toString().trim();
  if (answer !== "true" && answer !== "false")
    throw new Failure("macOS did not say whether Screen Recording is allowed.");
  return answer === "true";
}

function requireAllowed(programs: Programs, isAllowed: boolean): void {
  if (isAllowed) return;
  throw new Unavailable(
    "macOS has not allowed Screen Recording, so a screenshot would show no windows.",
    howToAllow("Screen Recording (Screen & System Audio Recording)", programs.env),
  );
}

export function createMacScreen(deps: DesktopDeps): ScreenPort {
  const programs = programsOf(deps);
  return {
    async capture(_permit, signal) {
      // It is tried even without the permission, since that has macOS ask the owner and list the program in Settings.
      const capture = captureThroughFile(programs, "screencapture", ["-x", "-m", "-t", "png"], signal);
      // A query that fails is for doctor to report, and does not cost the screenshot.
      const allowed = mayRecord(programs, signal).catch(() => true);
      await Promise.allSettled([capture, allowed]);
      requireAllowed(programs, await allowed);
      return capture;
    },
    problems: () =>
      problemsOf(
        () => programs.need("screencapture"),
        async () => requireAllowed(programs, await mayRecord(programs)),
      ),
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
