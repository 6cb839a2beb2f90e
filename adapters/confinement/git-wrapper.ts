import { basename, join } from "node:path/posix";
import { messageOf } from "../../ports/failure.js";
import type { Confinement, GitCode } from "../../ports/permit.js";
import { Unconfinable } from "../../ports/shell.js";
import { shQuote } from "../process/sh-quote.js";
import { type Asker, serveDesk } from "./git-desk.js";
import { watchIndexes } from "./git-index.js";
import { storedFile, storedFolder } from "./git-store.js";
import script from "./git-wrapper.sh?raw";
import { isWithin, statsOf, trace } from "./links.js";
import type { Mounts } from "./mounts.js";

const INSIDE = "/run/intentic-git";

interface Wrapping extends Asker {
  readonly code: readonly GitCode[];
  readonly store: string;
  /** The toolchains and program folders that are shown. A profile may put any of them on PATH. */
  readonly places: readonly string[];
}

/** A link to a program of another name leads to a version manager, which starts a git by itself. */
const realGits = (paths: readonly string[]): string[] =>
  paths
    .filter((path) => statsOf(path))
    .map(trace)
    .flatMap(({ real, stats }) => (stats?.isFile() && basename(real) === "git" ? [real] : []));

function programsAmong({ code, places }: Wrapping): string[] {
  const onPath = realGits([
    ...code.filter(({ role }) => role === "program").map(({ path }) => path),
    ...places.flatMap((place) => [join(place, "git"), join(place, "bin/git")]),
  ]);
  // Git puts this copy of itself first on the PATH of hooks.
  const inner = onPath.flatMap((path) => ["lib", "libexec"].map((name) => join(path, "../..", name, "git-core/git")));
  return [...new Set([...onPath, ...realGits(inner)])];
}

/** Shows git itself at a new path. One from conda or Homebrew finds its libraries and helpers from where it lies. */
function relocate(mounts: Mounts, program: string, to: string): string {
  const prefix = program.replace(/(\/bin|\/lib(exec)?\/git-core)?\/git$/, "");
  const real = to + program.slice(prefix.length);
  mounts.bind(real, program, "read");
  for (const name of ["lib", "lib64", "libexec", "share", "etc"])
    if (!isWithin(join(to, name), real)) mounts.links.set(join(to, name), `${prefix}/${name}`);
  return real;
}

/** Mounts a script over each git program, so that it is met however git is called. */
export function wrapGit(mounts: Mounts, { folders, hide }: Confinement, wrapping: Wrapping): void {
  const { store, settings } = wrapping;
  const hidden = mounts
    .sorted()
    .filter(([path, kind]) => kind === "cover" && folders.some((folder) => isWithin(folder, path)))
    .map(([path]) => path);
  if (hidden.length > 0) mounts.attendants.push(() => watchIndexes(settings, hidden));
  const programs = programsAmong(wrapping).filter((path) => mounts.kindAt(path) === "read");
  if (programs.length === 0) return;
  const allowed = folders.map((folder) => `${shQuote(folder.replace(/\/$/, ""))}/*`).join(" | ") || "''";
  const textFor = (real: string): string =>
    [
      "#!/bin/sh",
      `real=${real} desk=${INSIDE}/desk has_hidden=${hidden.length > 0 ? "yes" : ""}`,
      `closed=${shQuote(`\n${settings.join("\n")}\n`)}`,
      `with_hidden() { "$1" ${hidden.map(shQuote).join(" ")}; }`,
      `is_allowed() { case $1 in ${allowed}) return 0 ;; esac; return 1; }`,
      script,
    ].join("\n");
  try {
    // Only commands that may change the same folders share a desk.
    const desk = storedFolder(store, JSON.stringify([folders, hide]));
    for (const [index, program] of programs.entries())
      mounts.bind(program, storedFile(store, textFor(relocate(mounts, program, `${INSIDE}/${index}`))), "read");
    mounts.bind(`${INSIDE}/desk`, desk, "scratch");
    mounts.attendants.push(() => {
      serveDesk(desk, wrapping);
      return { notes: () => Promise.resolve([]) };
    });
  } catch (error) {
    // Plain git only fails to save settings, but it would commit hidden files as deleted.
    if (hidden.length > 0 && settings.length > 0)
      throw new Unconfinable(
        `Git can't be kept from the hidden files, because ${store} can't be written (${messageOf(error)}). ` +
          `The owner can free some space there.`,
      );
  }
}
