import { readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path/posix";
import type { EnclosureRequest } from "../../ports/confinement.js";
import type { Machine } from "../../ports/machine.js";
import type { Confinement } from "../../ports/permit.js";
import { messageOf } from "../../ports/failure.js";
import type { ProcessRunner } from "../process/runner.js";
import { cacheFor, type LinkCache } from "./caches.js";
import { findHidden } from "./folder-search.js";
import { guardGit } from "./git-guard.js";
import { isWithin, trace } from "./links.js";
import { Mounts } from "./mounts.js";
import { showPackageSettings } from "./package-settings.js";
import { makeLasting } from "./private-folders.js";
import { shownPlaces } from "./shown-places.js";

const SOCKET_VARIABLES = [
  "DBUS_SESSION_BUS_ADDRESS",
  "DOCKER_HOST",
  "CONTAINER_HOST",
  "SSH_AUTH_SOCK",
  "SWAYSOCK",
  "I3SOCK",
  "TMUX",
  "WAYLAND_DISPLAY",
];

const existing = (paths: readonly string[]): string[] =>
  paths
    .filter((path) => path.startsWith("/"))
    .map(trace)
    .flatMap(({ real, stats }) => (stats ? [real] : []));

/** bubblewrap would follow a link that has taken an allowed folder's place. */
function isItself(path: string): boolean {
  const { links, stats } = trace(path);
  return stats !== undefined && links.length === 0;
}

/** Where the session, the display and this program keep sockets, including those made later. */
function socketFolders({ env }: Machine, tmpIsShown: boolean): string[] {
  const inTmp = tmpIsShown
    ? readdirSync("/tmp").filter((name) => /^(\.(X11|ICE)-unix$|intentic-host-\d+-|ssh-|tmux-\d+$)/.test(name))
    : [];
  return [env["XDG_RUNTIME_DIR"] ?? "", ...inTmp.map((name) => join("/tmp", name))];
}

/** A socket can be connected to even on a read-only mount. Only a project's own, in an allowed folder, are left. */
function socketsToCover(machine: Machine, folders: readonly string[]): string[] {
  const bound = [...readFileSync("/proc/net/unix", "utf8").matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(
    ([, path = ""]) => path,
  );
  const named = SOCKET_VARIABLES.flatMap(
    (name) => /\/[^,;]*/.exec(machine.env[name]?.replace("unix://", "") ?? "") ?? [],
  );
  const shared = [machine.home, tmpdir(), "/tmp", "/var"].map((folder) => trace(folder).real);
  const isProjects = (path: string): boolean =>
    !/\/(docker|podman|containerd)[^/]*\.sock$/.test(path) &&
    folders.some((folder) => isWithin(folder, path) && !shared.some((wide) => isWithin(folder, wide)));
  const sockets = (paths: readonly string[]): string[] =>
    [...new Set(paths)].map(trace).flatMap(({ real, stats }) => (stats?.isSocket() ? [real] : []));
  return [...sockets(bound).filter((path) => !isProjects(path)), ...sockets(named)];
}

/**
 * The fixed start of each glob that begins at `/` or `~`: it may lie outside the allowed folders and still be shown.
 */
function anchorsOf({ hide, hiddenTargets = [] }: Confinement, home: string): string[] {
  const starts = hide.map((glob) =>
    glob
      .trim()
      .replace(/[^/]*[*?[{].*/s, "")
      .replace(/^~(?=\/|$)/, () => home),
  );
  return existing([...starts, ...hiddenTargets]);
}

/** A command runs without them if it must, and is told. */
function addOwnFolders(mounts: Mounts, machine: Machine, cache: LinkCache, confinement: Confinement): void {
  const home = trace(machine.home).real;
  try {
    showPackageSettings(mounts, machine, join(cache.folder, "settings"), (path) => confinement.isHidden(path));
    cache.open();
    makeLasting(mounts, cache.folder, ["/tmp", home], home);
    mounts.attendants.push(() => cache.attend());
  } catch (error) {
    mounts.attendants.push(() => {
      const notes = [`What is written to the home folder and /tmp won't outlast this command: ${messageOf(error)}.`];
      return { notes: async () => notes.splice(0) };
    });
  }
}

/** Works out what a confined command sees, from the file system as it is now. */
export async function confinedView(
  deps: { readonly machine: Machine; readonly runner: ProcessRunner },
  request: EnclosureRequest,
): Promise<Mounts> {
  const { machine } = deps;
  const { confinement, shell, lent = [], forProfile = false, signal } = request;
  const mounts = new Mounts();
  const isKernels = (path: string): boolean => isWithin("/proc", path) || isWithin("/dev", path);
  const folders = confinement.folders.filter((folder) => isItself(folder) && !isKernels(folder));
  const concealed = confinement.concealed.filter((place) => !isKernels(place));
  const isAllowed = (path: string): boolean => folders.some((folder) => isWithin(folder, path));
  const isSecret = (path: string): boolean =>
    isKernels(path) || confinement.isHidden(path) || concealed.some((place) => isWithin(place, path));

  const home = trace(machine.home);
  for (const { path, target } of home.links) mounts.links.set(path, target);
  for (const folder of ["/tmp", "/var/tmp", ...(home.stats && home.real !== "/" ? [home.real] : [])])
    if (!isAllowed(folder)) mounts.kinds.set(folder, "scratch");
  mounts.kinds.set("/run", "scratch").set("/dev", "dev").set("/proc", "proc");
  const writable = confinement.writable && !forProfile;
  // A profile can't do without the home folder, even where commands may write there.
  const withheld = forProfile ? folders.filter((folder) => !isWithin(folder, home.real)) : [];
  for (const folder of folders)
    mounts.kinds.set(folder, withheld.includes(folder) ? "scratch" : writable ? "write" : "read");
  // A command gets git's settings only without their credentials.
  const isWithheld = (path: string): boolean =>
    (forProfile && /\/(\.git|git\/)config$/.test(path)) || withheld.some((folder) => isWithin(folder, path));

  const profilePath = shell.profilePath((file) => !isAllowed(trace(file).real));
  const programFolders = [...profilePath, dirname(shell.file), dirname(trace(shell.file).real)];
  const places = shownPlaces(machine, programFolders);
  for (const place of places)
    mounts.show(place, isAllowed, (path) => isSecret(path) || isWithheld(path) || isWithin(path, home.real));

  for (const place of concealed) mounts.protect(place, "cover");
  for (const path of [...existing(socketFolders(machine, mounts.isShown("/tmp"))), ...socketsToCover(machine, folders)])
    mounts.guard(path, "cover");
  if (confinement.hide.length > 0) {
    const anchors = anchorsOf(confinement, machine.home).filter((path) => mounts.isShown(path));
    const tops = [...new Set([...folders, ...anchors])].filter(
      (path, _index, all) =>
        !all.some((other) => other !== path && isWithin(other, path) && mounts.kindAt(dirname(path)) !== "cover"),
    );
    const isClosed = (path: string): boolean => mounts.kinds.has(path) && !mounts.isShown(path);
    const hidden = await findHidden(tops, (path) => confinement.isHidden(path), isClosed, signal);
    for (const path of [...tops.filter((top) => confinement.isHidden(top)), ...hidden]) mounts.guard(path, "cover");
  }
  if (writable) for (const place of confinement.readOnly) mounts.protect(place, "read");
  if (!forProfile) guardGit(mounts, confinement, places);
  mounts.settle();
  for (const { path, source } of lent) mounts.bind(path, source, "scratch");
  if (!forProfile) addOwnFolders(mounts, machine, cacheFor(deps, request), confinement);
  return mounts;
}
