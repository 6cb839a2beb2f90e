import { createReadStream, existsSync } from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import type { OtherAgentsPort } from "../../ports/owner.js";
import { AUDIT_FILE } from "../state/audit-file.js";
import { defaultStateDir } from "../system/machine.js";
import { selfCommand } from "../system/program.js";
import { findStockAgent, type PidDeps } from "./stop-by-pid.js";

/** Every binary of ours holds this text, and the stock agent has no such setting. */
const OUR_MARK = "INTENTIC_HOST_HOME";
const FIRST_RECORD_BYTES = 4096;
const TRASH_DEPTH = 3;
const MAX_TRASH_FOLDERS = 2000;

async function holdsOurMark(file: string): Promise<boolean> {
  let tail = "";
  for await (const chunk of createReadStream(file, { encoding: "latin1", highWaterMark: 1024 * 1024 })) {
    const text = tail + String(chunk);
    if (text.includes(OUR_MARK)) return true;
    tail = text.slice(-OUR_MARK.length);
  }
  return false;
}

/** It is read and not run, since it is unknown what another program would do. */
async function isAnotherProgram(file: string): Promise<boolean> {
  const self = selfCommand();
  return (await realpath(file)) !== (self.args[0] ?? self.file) && !(await holdsOurMark(file));
}

const has = (folder: string, name: string): boolean => existsSync(join(folder, name));

const isStateFolder = (folder: string): boolean =>
  (basename(folder) === "host" || has(folder, "host.log")) &&
  (has(folder, "config.json") || has(folder, "limits.json"));

async function foldersIn(parent: string): Promise<string[]> {
  const entries = await readdir(parent, { withFileTypes: true }).catch(() => []);
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(parent, name));
}

/** How the newer agent lays out its trash is not known, so a state folder is told by its files. Latest first. */
async function stateFolderIn(newerAgent: string): Promise<string | undefined> {
  let level = (await foldersIn(newerAgent)).filter((folder) => /trash$/i.test(folder));
  for (let depth = 0; depth < TRASH_DEPTH; depth++) {
    level = (await Promise.all(level.map(foldersIn))).flat().toSorted().toReversed().slice(0, MAX_TRASH_FOLDERS);
    const found = level.find(isStateFolder);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** An audit log's first record tells one state folder from any other. */
async function wasCopied(trashed: string, stateDir: string): Promise<boolean> {
  const [theirs, ours] = await Promise.all([trashed, stateDir].map((folder) => firstRecordIn(folder).catch(() => "")));
  return theirs !== "" && theirs === ours && (has(stateDir, "limits.json") || !has(trashed, "limits.json"));
}

async function firstRecordIn(folder: string): Promise<string> {
  const head = await textOf(createReadStream(join(folder, AUDIT_FILE), { end: FIRST_RECORD_BYTES }));
  return head.split("\n", 1).join("");
}

export function createOtherAgents(deps: PidDeps): OtherAgentsPort {
  const { machine } = deps;
  const newerAgent = join(machine.home, ".intentic", "machine");
  const installed = join(defaultStateDir(machine), "bin", `intentic-host${machine.platform === "win32" ? ".exe" : ""}`);
  return {
    stockPid: () => findStockAgent(deps),
    stockProgram: async () => ((await isAnotherProgram(installed).catch(() => false)) ? installed : undefined),
    newerAgent: () => (existsSync(newerAgent) ? newerAgent : undefined),
    async trashedState() {
      const folder = machine.stateDir === defaultStateDir(machine) ? await stateFolderIn(newerAgent) : undefined;
      if (folder === undefined || (await wasCopied(folder, machine.stateDir))) return undefined;
      const lostLinks = has(folder, "config.json") && !has(machine.stateDir, "config.json");
      // A pause since then makes a new limits file, which is no sign that the owner knows of the loss.
      const lostLimits = has(folder, "limits.json") && (lostLinks || !has(machine.stateDir, "limits.json"));
      return { folder, lostLinks, lostLimits };
    },
  };
}
