import { Unavailable } from "../../../ports/desktop.js";
import { messageOf } from "../../../ports/failure.js";
import type { Capture, ScreenPort } from "../../../ports/screen.js";
import { captureOf, captureThroughFile, MAX_CAPTURE_BYTES } from "../common/capture.js";
import { problemsOf, type Programs, type DesktopDeps } from "../common/programs.js";
import { currentSession, type DesktopSession } from "./session.js";
import { withWayland } from "../wayland/connection.js";
import { withX11 } from "../x11/connection.js";

interface Method {
  /** The program that it runs, if any. */
  readonly program?: string;
  capture(programs: Programs, signal: AbortSignal): Promise<Capture>;
  /** Throws if capturing could not work, though the program is there. */
  probe?(programs: Programs): Promise<unknown>;
}

const throughPipe = (program: string, ...args: string[]): Method => ({
  program,
  capture: async (programs, signal) =>
    captureOf(await programs.output(program, args, { signal, maxBytes: MAX_CAPTURE_BYTES }), program),
});

const throughFile = (program: string, ...args: string[]): Method => ({
  program,
  capture: (programs, signal) => captureThroughFile(programs, program, args, signal),
});

const grim: Method = {
  ...throughPipe("grim", "-"),
  probe: (programs) =>
    withWayland(programs, (wayland) => {
      if (!wayland.offers("zwlr_screencopy_manager_v1") && !wayland.offers("ext_image_copy_capture_manager_v1"))
        throw new Error("This compositor does not work with grim.");
    }),
};

const portal: Method = {
  capture: async ({ env }, signal) => (await import("./portal.js")).captureThroughPortal(env, signal),
  probe: async ({ env }) => (await import("./portal.js")).probePortal(env),
};

const METHODS = {
  // Quality 10 is light compression: the picture only crosses a pipe.
  X11: [
    throughPipe("import", "-silent", "-window", "root", "-quality", "10", "PNG24:-"),
    throughFile("scrot", "--silent"),
  ],
  Wayland: [grim, throughFile("spectacle", "--background", "--nonotify", "--fullscreen", "--output"), portal],
};

const FIXES = {
  X11: "The computer's owner can install the package imagemagick or scrot.",
  Wayland:
    "The computer's owner can install grim (sway, Hyprland), spectacle (KDE) or xdg-desktop-portal-gnome " +
    "(GNOME), and allow screenshots when asked.",
};

/** The result of the first method that works. Otherwise says what each one lacked. */
async function firstThatWorks<T>(
  { kind, programs }: DesktopSession,
  attempt: (method: Method) => Promise<T> | T,
  signal?: AbortSignal,
): Promise<T> {
  // A display that is gone would make every program fail in its own words.
  if (kind === "X11") await withX11(programs, async () => undefined);
  const causes: string[] = [];
  for (const method of METHODS[kind]) {
    try {
      if (method.program === undefined || programs.find(method.program)) return await attempt(method);
      causes.push(`${method.program} is not installed.`);
    } catch (error) {
      signal?.throwIfAborted();
      // The portal is there and has answered, so installing something would not help.
      if (method === portal && error instanceof Unavailable) throw error;
      causes.push(messageOf(error));
    }
  }
  throw new Unavailable(`The screen can't be captured. ${causes.join(" ")}`, FIXES[kind]);
}

export function createLinuxScreen(deps: DesktopDeps): ScreenPort {
  return {
    async capture(_permit, signal) {
      const session = await currentSession(deps);
      return firstThatWorks(session, (method) => method.capture(session.programs, signal), signal);
    },
    problems: () =>
      problemsOf(async () => {
        const session = await currentSession(deps);
        await firstThatWorks(session, (method) => method.probe?.(session.programs));
      }),
  };
}
