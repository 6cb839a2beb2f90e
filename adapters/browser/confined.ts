import type { Log } from "../../ports/audit.js";
import type { ConfinementPort, Enclosure } from "../../ports/confinement.js";
import { Failure, Refused } from "../../ports/failure.js";
import type { Lazy } from "../../ports/lazy.js";
import type { Environment, Machine } from "../../ports/machine.js";
import type { PathPermit } from "../../ports/permit.js";
import { Unconfinable } from "../../ports/shell.js";
import { isProgram } from "../process/find-program.js";
import type { Profile } from "./downloads.js";
import { BROWSER_SETTING, findBrowser } from "./find-browser.js";
import { packagingOf } from "./packaging.js";
import { confinedProfileFor } from "./profile.js";

interface Deps {
  readonly machine: Machine;
  readonly log: Log;
  readonly confinement: Lazy<ConfinementPort>;
}

/** Where the profile is inside the confinement. The link's commands each have a `/run` of their own. */
export const CONFINED_PROFILE = "/run/browser";

/** Browsers refuse this port, so a request for it ends before it is sent. */
const NOWHERE = "http://127.0.0.1:1/";

export const CONFINED_FLAGS: readonly string[] = [
  // The keyring is out of reach.
  "--password-store=basic",
  // Each request that the browser makes for itself would be reported as a blocked host.
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-domain-reliability",
  "--disable-sync",
  "--disable-features=AutofillServerCommunication,NetworkTimeServiceQuerying,OptimizationHints,Translate," +
    "MediaRouter,PreconnectToSearch,AimEnabled,AimServerEligibilityEnabled",
  // These services have no switch, only an address.
  `--component-updater=url-source=${NOWHERE}`,
  `--gaia-url=${NOWHERE}`,
  `--gcm-checkin-url=${NOWHERE}`,
];

/**
 * Chromium's own lock names a process id, which means nothing in another confinement. 21 is its code for a profile in
 * use.
 */
const LOCK_PROFILE = [
  "/bin/sh",
  "-c",
  'exec 9<"$0"; flock -n 9 || exit $(($? == 1 ? 21 : 127)); rm -f "$0"/Singleton*; exec "$@"',
  CONFINED_PROFILE,
];

/** A snap or a flatpak is started by a service outside the confinement. */
function findConfinable(machine: Machine): string {
  const file = findBrowser(machine, (path) => isProgram(path) && !packagingOf(path));
  if (!(file instanceof Failure)) return file;
  const packaged = findBrowser(machine);
  if (packaged instanceof Failure) throw packaged;
  throw new Refused(
    `${packaged} is a ${packagingOf(packaged)}, which can't run inside the confinement. The owner can install ` +
      `Chrome, Edge or Chromium from a .deb, an .rpm or an archive, and set ${BROWSER_SETTING} to its full path.`,
  );
}

/** On a desktop that it knows, Chromium takes its proxy from that desktop's settings instead of the variables. */
const DESKTOP_VARIABLE = /^(XDG_CURRENT_DESKTOP|DESKTOP_SESSION|GNOME_DESKTOP_SESSION_ID|KDE_FULL_SESSION)$/;

function browserEnvironment(env: Environment): Environment {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !DESKTOP_VARIABLE.test(name))),
    // The home folder may be read-only.
    XDG_CONFIG_HOME: "/run/config",
    XDG_CACHE_HOME: "/run/cache",
    // The link's commands share /tmp, and could reach the browser's socket there.
    TMPDIR: "/run",
  };
}

/** The browser, and what it must run inside: the link's confinement, with the allowed folders read-only. */
export async function encloseBrowser(
  deps: Deps,
  { link, confinement, path }: PathPermit<"run">,
  signal: AbortSignal,
): Promise<{ file: string; enclosure: Enclosure; profile: Profile }> {
  if (!confinement) throw new Failure("The confinement was lifted while the browser was starting. Try again.");
  const refusal = (why: string): Refused => new Refused(`The browser must be confined, so it was not started. ${why}`);
  const port = await deps.confinement();
  const problem = await port.problem();
  if (problem !== undefined) throw refusal(problem);
  const file = findConfinable(deps.machine);
  const profile = { outside: await confinedProfileFor(deps, link), inside: CONFINED_PROFILE };
  const enclosure = await port
    .enclose({
      link,
      confinement: { ...confinement, writable: false },
      cwd: path,
      shell: { file, profilePath: () => [] },
      terminal: false,
      lent: [{ source: profile.outside, path: profile.inside }],
      signal,
    })
    .catch((error: unknown) => {
      throw error instanceof Unconfinable ? refusal(error.message) : error;
    });
  const argv = [...enclosure.argv, ...LOCK_PROFILE];
  return { file, profile, enclosure: { ...enclosure, argv, env: browserEnvironment(enclosure.env) } };
}
