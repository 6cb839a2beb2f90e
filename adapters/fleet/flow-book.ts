import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import type { FlowBook, FlowTicket, OpenedFlow, StoredFlow } from "../../ports/flow-book.js";
import { withLock } from "../state/file-lock.js";
import { readJson, validate, writeJson } from "../state/state-file.js";
import type { Machine } from "../../ports/machine.js";
import type { Log } from "../../ports/audit.js";
import { FLOW_FILES, FLOW_FORMAT, flowsFolder, ticketSchema } from "./flow-files.js";
import { FlowFolder, OpenedFlowFolder } from "./flow-folder.js";
import { makeFolders } from "../state/make-folders.js";

interface Deps {
  readonly machine: Machine;
  readonly log: Log;
}

const KEPT_FLOWS = 50;
const KEPT_MS = 30 * 24 * 60 * 60_000;
/** The start in milliseconds, then a random part. */
const FLOW_ID = /^\d{13}-[\da-f]{8}$/;

export function createFlowBook({ machine, log }: Deps): FlowBook {
  const root = flowsFolder(machine.stateDir);
  const passedOver = new Set<string>();

  async function newestFirst(): Promise<string[]> {
    const names = await readdir(root).catch((error: unknown) => {
      if (codeOf(error) === "ENOENT") return [];
      throw new Failure(`${root} can't be read: ${messageOf(error)}.`);
    });
    return names
      .filter((name) => FLOW_ID.test(name))
      .sort()
      .reverse();
  }

  function storedFlow(id: string): StoredFlow | undefined {
    const folder = join(root, id);
    const file = join(folder, FLOW_FILES.ticket);
    if (!existsSync(file)) return undefined;
    try {
      const { version: _version, ...ticket } = validate(file, ticketSchema, readJson(file));
      return new FlowFolder(folder, ticket, log);
    } catch (error) {
      // A hub's page has the book read every few seconds.
      if (!passedOver.has(id)) log(`A flow was passed over: ${messageOf(error)}`);
      passedOver.add(id);
      return undefined;
    }
  }

  /** Old flows are pruned on the way, but never one whose outcome is still owed. */
  async function unclaimed(): Promise<StoredFlow[]> {
    const flows: StoredFlow[] = [];
    for (const [rank, id] of (await newestFirst()).entries()) {
      const flow = existsSync(join(root, id, FLOW_FILES.claimed)) ? undefined : storedFlow(id);
      if (flow) flows.push(flow);
      else if (rank >= KEPT_FLOWS || Date.now() - Number.parseInt(id) > KEPT_MS) {
        await rm(join(root, id), { recursive: true, force: true }).catch((error: unknown) =>
          log(`Flow ${id} can't be pruned: ${messageOf(error)}`),
        );
      }
    }
    return flows;
  }

  async function create(ticket: FlowTicket): Promise<OpenedFlow> {
    const folder = join(root, `${String(Date.now()).padStart(13, "0")}-${randomBytes(4).toString("hex")}`);
    try {
      await makeFolders(folder);
      await writeFile(join(folder, FLOW_FILES.openerPid), String(process.pid), { mode: 0o600 });
    } catch (error) {
      throw new Failure(`Nothing was changed, because ${folder} can't be written: ${messageOf(error)}.`);
    }
    // Last, since it is what makes the folder a flow to other processes.
    await writeJson(join(folder, FLOW_FILES.ticket), { version: FLOW_FORMAT, ...ticket });
    return new OpenedFlowFolder(folder, ticket, log);
  }

  return {
    unclaimed,
    since: async (time) =>
      (await newestFirst()).filter((id) => Number.parseInt(id) >= time).flatMap((id) => storedFlow(id) ?? []),
    open: (_permit, ticket) =>
      withLock(`${root}.lock`, async () => {
        for (const flow of await unclaimed()) {
          if (flow.ticket.slug === ticket.slug && (await flow.isRunning())) return { busyWith: flow };
        }
        return { opened: await create(ticket) };
      }),
  };
}
