import { type DesktopWindow, Unavailable } from "../../../ports/desktop.js";
import { Failure } from "../../../ports/failure.js";
import type { Rect } from "../../../ports/geometry.js";
import type { Programs } from "../common/programs.js";

interface Compositor {
  readonly program: string;
  list(ask: <T>(...args: string[]) => Promise<T>): Promise<DesktopWindow[]>;
  focusArgs(id: number): string[];
}

interface SwayNode {
  id: number;
  pid?: number;
  name: string | null;
  app_id?: string | null;
  window_properties?: { class?: string };
  rect: Rect;
  focused: boolean;
  visible?: boolean;
  nodes?: SwayNode[];
  floating_nodes?: SwayNode[];
}

function swayWindows(node: SwayNode): DesktopWindow[] {
  if (node.pid === undefined) return [...(node.nodes ?? []), ...(node.floating_nodes ?? [])].flatMap(swayWindows);
  return [
    {
      id: String(node.id),
      app: node.app_id ?? node.window_properties?.class ?? "",
      title: node.name ?? "",
      pid: node.pid,
      bounds: node.rect,
      focused: node.focused,
      shown: node.visible === true,
    },
  ];
}

const sway: Compositor = {
  program: "swaymsg",
  list: async (ask) => swayWindows(await ask("--raw", "--type", "get_tree")),
  focusArgs: (id) => [`[con_id=${id}] focus`],
};

interface HyprlandClient {
  address: string;
  pid?: number;
  class: string;
  title: string;
  at: [number, number];
  size: [number, number];
  mapped: boolean;
  hidden: boolean;
  workspace: { id: number };
}

const hyprland: Compositor = {
  program: "hyprctl",
  async list(ask) {
    const monitors = await ask<{ activeWorkspace: { id: number }; specialWorkspace?: { id: number } }[]>(
      "-j",
      "monitors",
    );
    const visible = monitors.flatMap((monitor) => [monitor.activeWorkspace.id, monitor.specialWorkspace?.id]);
    const active = await ask<Partial<HyprlandClient>>("-j", "activewindow");
    return (await ask<HyprlandClient[]>("-j", "clients"))
      .filter(({ mapped }) => mapped)
      .map(({ address, class: app, title, pid, at: [x, y], size: [width, height], hidden, workspace }) => ({
        id: address,
        app,
        title,
        pid,
        bounds: { x, y, width, height },
        focused: address === active.address,
        shown: !hidden && visible.includes(workspace.id),
      }));
  },
  focusArgs: (id) => ["dispatch", "focuswindow", `address:0x${id.toString(16)}`],
};

/** Wayland has no common way to learn where windows are, so each compositor is asked in its own way. */
function compositorOf({ env }: Programs): Compositor {
  if (env["HYPRLAND_INSTANCE_SIGNATURE"]) return hyprland;
  if (env["SWAYSOCK"]) return sway;
  throw new Unavailable(
    "This Wayland desktop does not tell the agent about its windows; only sway and Hyprland do.",
    "A screenshot shows them, and an X11 session, chosen at the login screen, lists them.",
  );
}

export function waylandWindows(programs: Programs): Promise<DesktopWindow[]> {
  const compositor = compositorOf(programs);
  return compositor.list(async <T>(...args: string[]) => {
    const output = await programs.output(compositor.program, args);
    try {
      return JSON.parse(output.toString()) as T;
    } catch {
      throw new Failure(`${compositor.program} gave no list of windows. Check that the desktop is still running.`);
    }
  });
}

export async function waylandFocus(programs: Programs, id: string): Promise<void> {
  const compositor = compositorOf(programs);
  await programs.output(compositor.program, compositor.focusArgs(Number(id)));
}
