import type { Access } from "../../protocol/access.js";
import type { ComputerView } from "../api/owner-api.js";
import { mcpUrl } from "./addresses.js";
import { LIMITS } from "./limits.js";
import type { Links } from "./links.js";
import type { Computer } from "./state.js";

/** Whether a line could be a full path. What a `~`, variable or URL comes to, only the computer knows. */
function mayBeFull(line: string, home: string | undefined): boolean {
  const bare = line.replace(/^[\s\p{Cf}"'“‘`]+/u, "");
  if (/^(?:[a-z]:|\\)/i.test(bare)) return !home?.startsWith("/");
  return /^(?:[/~$%]|file:\/\/)/i.test(bare);
}

function problemsOf(folders: string[], home?: string, told: Access["folderProblems"] = []): Access["folderProblems"] {
  return [...new Set(folders)].flatMap(
    (line) =>
      told.find((problem) => problem.line === line.slice(0, LIMITS.factChars)) ??
      (mayBeFull(line, home) ? [] : { line, reason: "relative" }),
  );
}

export function viewOf({ url, links }: { url: string; links: Links }, computer: Computer): ComputerView {
  const { id, facts, pairing } = computer;
  const online = links.online(id) !== undefined;
  const access = online ? links.accessOf(id) : computer.access;
  const folders = computer.roots
    .split(/\r\n|[\r\n\u2028\u2029]/)
    .map((line) => line.trim())
    .filter(Boolean);
  const pauseRanOut = !online && Date.parse(access?.pausedUntil ?? "") <= Date.now();
  return {
    id,
    state: online ? "online" : computer.tokenHash ? "offline" : "unpaired",
    lastSeen: online ? new Date().toISOString() : (computer.lastSeen ?? null),
    agentVersion: computer.agentVersion ?? null,
    facts: facts ? { ...facts, roots: access?.folders.slice(0, LIMITS.factRoots) ?? facts.roots } : null,
    switches: computer.switches,
    folders,
    mcpUrl: mcpUrl(url, id),
    pending: computer.pending ?? [],
    setupExpiresAt: pairing && Date.now() < Date.parse(pairing.expiresAt) ? pairing.expiresAt : null,
    folderProblems: problemsOf(folders, facts?.home, access?.folderProblems),
    paused: access ? access.paused && !pauseRanOut : null,
    pausedUntil: pauseRanOut ? null : (access?.pausedUntil ?? null),
    limits: access?.limits ?? null,
    effectiveSwitches: access?.switches ?? null,
    held: access?.held ?? null,
    approvals: online ? (access?.approvals ?? null) : null,
  };
}
