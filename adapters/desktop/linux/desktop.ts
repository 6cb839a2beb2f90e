import type { DesktopPort } from "../../../ports/desktop.js";
import { playGesture } from "../common/input.js";
import { problemsOf, type Programs, type DesktopDeps } from "../common/programs.js";
import { openApp, openWithDefaultApp } from "./apps.js";
import { readClipboard, requireClipboard, writeClipboard } from "./clipboard.js";
import { currentSession } from "./session.js";
import { withWayland } from "../wayland/connection.js";
import { requireDevice, requireKeyboard, waylandPointer, waylandPress, waylandType } from "../wayland/input.js";
import { waylandLayout } from "../wayland/layout.js";
import { waylandFocus, waylandWindows } from "../wayland/windows.js";
import { withX11, type X11 } from "../x11/connection.js";
import { x11Press, x11Type } from "../x11/keyboard.js";
import { x11Monitors } from "../x11/monitors.js";
import { fakeInput, x11Pointer } from "../x11/pointer.js";
import { x11Focus, x11Layout, x11ProcessAt, x11Windows } from "../x11/windows.js";

export function createLinuxDesktop(deps: DesktopDeps): DesktopPort {
  const programs = async (): Promise<Programs> => (await currentSession(deps)).programs;
  async function either<T>(onX11: (x11: X11) => Promise<T>, onWayland: (programs: Programs) => Promise<T>): Promise<T> {
    const session = await currentSession(deps);
    return session.kind === "X11" ? withX11(session.programs, onX11) : onWayland(session.programs);
  }
  return {
    layout: () => either(x11Layout, (found) => withWayland(found, waylandLayout)),
    monitors: () => either(x11Monitors, async (found) => (await withWayland(found, waylandLayout)).monitors),
    windows: () => either(x11Windows, waylandWindows),
    focus: (_permit, id) =>
      either(
        (x11) => x11Focus(x11, id),
        (found) => waylandFocus(found, id),
      ),
    processAt: (_permit, at) =>
      either(
        (x11) => x11ProcessAt(x11, at),
        async () => undefined,
      ),
    point: (_permit, gesture, signal) =>
      either(
        async (x11) => playGesture(await x11Pointer(x11), gesture, signal),
        (found) => withWayland(found, async (wayland) => playGesture(await waylandPointer(wayland), gesture, signal)),
      ),
    press: (_permit, chord, signal) =>
      either(
        (x11) => x11Press(x11, chord, signal),
        (found) => waylandPress(found, chord, signal),
      ),
    type: (_permit, text, signal) =>
      either(
        (x11) => x11Type(x11, text, signal),
        (found) => waylandType(found, text, signal),
      ),
    readClipboard: async () => readClipboard(await currentSession(deps)),
    writeClipboard: async (_permit, text) => writeClipboard(await currentSession(deps), text),
    openApp: async (_permit, name) => openApp(await programs(), name),
    openUrl: async (_permit, url) => openWithDefaultApp(await programs(), url),
    openFile: async ({ path }) => openWithDefaultApp(await programs(), path),
    problems: () =>
      problemsOf(
        () => either<unknown>(fakeInput, (found) => withWayland(found, (wayland) => requireDevice(wayland, "pointer"))),
        () => either<unknown>(fakeInput, requireKeyboard),
        () => either(x11Windows, waylandWindows),
        async () => requireClipboard(await currentSession(deps)),
        async () => (await programs()).need("xdg-open"),
      ),
  };
}
