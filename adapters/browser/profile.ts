import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { Failure, messageOf } from "../../ports/failure.js";
import { ConfigFile } from "../state/config-file.js";
import { readJson, writeJson } from "../state/state-file.js";
import { type Machine, SNAP_PROFILES } from "../../ports/machine.js";
import type { Log } from "../../ports/audit.js";

interface Deps {
  readonly machine: Machine;
  readonly log: Log;
}

/**
 * The stock agent's logins were made for the sandbox it was paired with, so only the first link may have them, and for
 * good.
 */
async function adopts({ machine, log }: Deps, stock: string, link: string): Promise<boolean> {
  const claim = join(stock, "intentic-link.json");
  const owner = readJson(claim);
  if (owner !== undefined) return owner === link;
  if (!existsSync(stock) || new ConfigFile(machine.stateDir, log).read()[0]?.sandboxUrl !== link) return false;
  await writeJson(claim, link);
  return true;
}

function folderName(link: string, identity: string): string {
  const readable = link
    .replace(/^\w+:\/\//, "")
    .replace(/[^a-z\d]+/gi, "-")
    .slice(0, 32);
  return `${readable}-${createHash("sha256").update(identity).digest("hex").slice(0, 16)}`;
}

const ownFolder = (stateDir: string, link: string): string => join(stateDir, "browsers", folderName(link, link));

async function made(folder: string): Promise<string> {
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new Failure(`The browser's profile folder can't be made: ${messageOf(error)}.`);
  });
  return folder;
}

/** The link's own profile folder, made on first use. */
export async function profileFor(deps: Deps, link: string): Promise<string> {
  const own = ownFolder(deps.machine.stateDir, link);
  const stock = join(deps.machine.stateDir, "browser");
  return !existsSync(own) && (await adopts(deps, stock, link)) ? stock : made(own);
}

/** A snap may use the home folder, but for what is hidden at its top, and its own folder there. */
export function snapProfileFor(deps: Deps, link: string): Promise<string> {
  const { home, stateDir } = deps.machine;
  if (!relative(home, stateDir).startsWith(".")) return profileFor(deps, link);
  return made(join(home, SNAP_PROFILES, folderName(link, `${stateDir}\n${link}`)));
}

/** A profile can name programs and hold links, so nothing outside the confinement may open what is in this folder. */
export function confinedProfileFor({ machine }: Deps, link: string): Promise<string> {
  return made(`${ownFolder(machine.stateDir, link)}-confined`);
}
