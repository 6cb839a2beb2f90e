import type { AccessibilityPort, TreeWindow, TreeWindows } from "../../../ports/accessibility.js";
import { Unavailable } from "../../../ports/desktop.js";
import { Failure } from "../../../ports/failure.js";
import type { DesktopDeps } from "../common/programs.js";
import { BUS, type Bus, BusUnreachable, ErrorReply, sessionSocket, socketOf, withBus } from "../linux/bus.js";
import { currentSession } from "../linux/session.js";
import { boundsInSight, describe, press, setText } from "./controls.js";
import { ROOT_PATH, TreeNode, unlessLacking } from "./node.js";
import { Walk } from "./walk.js";

const LAUNCHER = { destination: "org.a11y.Bus", path: "/org/a11y/bus", interface: "org.a11y.Bus" };
const DEADLINE_MS = 8000;
/** One hung app must not hide the windows of the others. */
const AMONG_OTHERS_MS = 2000;
const ALONE_MS = 5000;

class Late extends Failure {}

const noTree = (why: string): Unavailable =>
  new Unavailable(
    `This desktop's accessibility tree can't be reached (${why}).`,
    "Use screenshot instead. The computer's owner can install the package at-spi2-core and log in again.",
  );

async function windowsOf(app: TreeNode, pid: number | undefined): Promise<TreeWindow[]> {
  const [name, children] = await Promise.all([app.get<string>("Accessible.Name"), app.children()]);
  const windows = children.map(async (node) => {
    const [states, title] = await Promise.all([node.states(), node.get<string>("Accessible.Name")]);
    return states.has("showing") ? [{ id: node.id, app: name, pid, title, focused: states.has("active") }] : [];
  });
  return (await Promise.all(windows.map(unlessLacking))).flatMap((found) => found ?? []);
}

async function listWindows(bus: Bus, apps: readonly TreeNode[], patienceMs: number): Promise<TreeWindows> {
  const silent: (number | undefined)[] = [];
  const lists = apps.map(async (app) => {
    const pid = await unlessLacking(
      bus.call<number>({ ...BUS, member: "GetConnectionUnixProcessID", signature: "s", body: [app.app] }),
    );
    return new Promise<TreeWindow[] | undefined>((resolve, reject) => {
      const timer = setTimeout(() => (silent.push(pid), resolve([])), patienceMs).unref();
      void unlessLacking(windowsOf(app, pid))
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  });
  return { windows: (await Promise.all(lists)).flatMap((found) => found ?? []), silent };
}

/** AT-SPI. Each call has its own connection, so nothing is kept open and a new login is found. */
export function createAtSpi(deps: DesktopDeps, deadlineMs: number = DEADLINE_MS): AccessibilityPort {
  async function connected<T>(signal: AbortSignal, task: (registry: TreeNode, bus: Bus) => Promise<T>): Promise<T> {
    const { env } = (await currentSession(deps)).programs;
    const inTime = `within ${deadlineMs / 1000} s`;
    const address = await withBus(
      sessionSocket(env),
      { deadlineMs: DEADLINE_MS, signal, late: () => noTree("the session bus does not answer") },
      (bus) => bus.call<string>({ ...LAUNCHER, member: "GetAddress" }),
    ).catch((error: unknown) => {
      throw error instanceof ErrorReply || error instanceof BusUnreachable ? noTree(error.message) : error;
    });
    const late = (): Late =>
      new Late(`The app did not answer ${inTime}, and may still do what it was asked. Take a screenshot to check.`);
    return withBus(socketOf(address), { deadlineMs, signal, late }, (bus) =>
      task(new TreeNode(bus, address, ["org.a11y.atspi.Registry", ROOT_PATH]), bus),
    ).catch((error: unknown) => {
      if (error instanceof ErrorReply)
        throw new Failure(`The app answered with ${error.message}; it may have closed. Take a screenshot to check.`);
      throw error instanceof BusUnreachable ? noTree(error.message) : error;
    });
  }

  const withNode = <T>(id: string, signal: AbortSignal, task: (node: TreeNode) => Promise<T>): Promise<T | undefined> =>
    connected(signal, async (registry) => {
      const node = registry.withId(id);
      return node && task(node);
    });

  return {
    windows: (_permit, signal, beside) =>
      connected(signal, async (registry, bus) => {
        if (beside === undefined) return listWindows(bus, await registry.children(), AMONG_OTHERS_MS);
        const known = registry.withId(beside);
        return listWindows(bus, known ? [known.at([known.app, ROOT_PATH])] : [], ALONE_MS);
      }),
    async read(_permit, window, signal) {
      const walk = new Walk();
      try {
        await withNode(window, signal, (node) => walk.visit(node));
        return walk.found(false);
      } catch (error) {
        const part = error instanceof Late && walk.found(true);
        if (part) return part;
        throw error instanceof Late
          ? new Failure(`The app did not answer within ${deadlineMs / 1000} s. Use screenshot instead.`)
          : error;
      }
    },
    inspect: (_permit, control, signal) => withNode(control, signal, async (node) => (await describe(node))?.control),
    bounds: (_permit, id, signal) => withNode(id, signal, (node) => unlessLacking(boundsInSight(node))),
    press: async (_permit, control, signal) => (await withNode(control, signal, press)) === true,
    setText: async (_permit, control, text, signal) =>
      (await withNode(control, signal, (node) => setText(node, text))) === true,
  };
}
