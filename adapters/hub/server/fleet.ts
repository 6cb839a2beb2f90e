import { ORPCError } from "@orpc/client";
import type * as z from "zod/mini";
import { fleetReport } from "../../protocol/fleet.js";
import type { FleetRequest, FleetView, Flow, Sandbox } from "../api/fleet-api.js";
import type { Computers } from "./computers.js";
import type { Connection } from "./connection.js";
import { attempt, HubError, messageOf } from "./errors.js";
import { listSandboxes } from "./fleet-calls.js";
import { FlowBoard } from "./flow-board.js";
import { cut } from "./flow-frames.js";
import { LIMITS, type Deadlines } from "./limits.js";
import type { Links } from "./links.js";
import type { Computer, FlowMemo } from "./state.js";

type Report = z.infer<typeof fleetReport>;

/** What the hub has learnt over one connection, under one grant. */
interface Watch {
  readonly connection: Connection;
  readonly grant: string;
  /** `withheld`: the agent has reports, but refused the last. `none`: it has no such procedure. */
  reports?: "given" | "withheld" | "none";
  lookedAt: number;
  /** Why the look that is under way was begun. */
  looking?: "change" | "refresh" | "time";
  /** A look that is owed however recent the last: because of a change, or of Refresh. */
  owed?: "change" | "refresh";
  /** The last report's problem. While it stays the same, a Refresh's own failure stays on show. */
  reported?: string;
}

/** One computer's sandboxes and flows, shared by every tab. It asks the computer only when a page asks. */
class Fleet {
  readonly #deadlines: Deadlines;
  readonly #board: FlowBoard;
  readonly #remember: () => void;
  #watch: Watch | undefined;
  #listing: { sandboxes: Sandbox[]; at: number } | undefined;
  #problem: string | undefined;

  constructor(deadlines: Deadlines, memo: FlowMemo | undefined, save: (memo: FlowMemo | undefined) => void) {
    this.#board = new FlowBoard(memo);
    this.#remember = () => save(this.#board.memo);
    this.#deadlines = deadlines;
  }

  answer({ id, switches }: Computer, connection: Connection | undefined, request: FleetRequest): FleetView {
    if (request.dismiss !== undefined) this.#board.dismiss(request.dismiss);
    if (request.start) {
      if (!connection) throw new HubError(409, `"${id}" is offline.`);
      this.#start(connection, request.start);
    }
    this.#remember();
    const grant = `${switches.sandboxes} ${switches.shell}`;
    if (!connection || grant === "off off") this.#watch = undefined;
    else if (this.#watch?.connection !== connection || this.#watch.grant !== grant)
      this.#watch = { connection, grant, lookedAt: 0, owed: "change" };
    const watch = this.#watch;
    if (watch && request.refresh && watch.looking !== "refresh") watch.owed = "refresh";
    if (watch && this.#isDue(watch)) void this.#look(watch);

    const unwatched = connection ? "The grant no longer covers sandboxes." : "The computer is offline.";
    const withheld = watch?.reports === "withheld" ? "The computer is not reporting on it now." : undefined;
    return {
      listing: this.#listing ? { sandboxes: this.#listing.sandboxes, msAgo: Date.now() - this.#listing.at } : null,
      follows: watch?.reports === "given",
      looking: watch !== undefined && (watch.owed ?? watch.looking ?? "time") !== "time",
      problem: (watch?.reports && this.#problem) ?? null,
      flows: this.#board.views(request.known ?? {}, watch ? withheld : unwatched),
    };
  }

  #start(connection: Connection, flow: Flow): void {
    void this.#board
      .open(flow)
      ?.stream(connection, flow, this.#deadlines.flowMs)
      .then(() => {
        this.#remember();
        if (this.#watch && flow.op !== "logs") this.#watch.owed ??= "change";
      });
  }

  #isDue({ looking, owed, reports, lookedAt }: Watch): boolean {
    const everyMs = this.#deadlines.fleetReportMs / (this.#board.followsAny ? 3 : 1);
    return !looking && (owed !== undefined || (reports !== "none" && Math.abs(Date.now() - lookedAt) >= everyMs));
  }

  async #look(watch: Watch): Promise<void> {
    const { connection, owed } = watch;
    const askedAt = Date.now();
    const signal = AbortSignal.timeout(this.#deadlines.listingMs);
    Object.assign(watch, { looking: owed ?? "time", owed: undefined });
    let { reports } = watch;
    let report: Report = {};
    let given: Report | undefined;
    try {
      given = reports === "none" ? undefined : await this.#askForReport(connection, signal);
      reports = given ? (given.flows ? "given" : "withheld") : "none";
      const needsTool = !given || (!given.flows && owed === "refresh");
      report = needsTool ? { sandboxes: await listSandboxes(connection, this.#deadlines) } : (given ?? {});
    } catch (error) {
      if (reports !== "none") reports = "withheld";
      const cause = messageOf(error);
      report = { problem: error instanceof HubError ? cause : `The computer did not list its sandboxes: ${cause}` };
    }
    Object.assign(watch, { reports, looking: undefined, lookedAt: Date.now() });
    if (watch !== this.#watch) return;
    const { sandboxes, flows, problem } = report;
    const isRepeat = !owed && problem !== undefined && problem === watch.reported;
    watch.reported = given?.problem;
    const shown = problem ?? given?.problem;
    if (!isRepeat) this.#problem = shown && cut(shown);
    if (sandboxes) this.#listing = { sandboxes: sandboxes.slice(0, LIMITS.sandboxRows), at: Date.now() };
    if (flows) this.#board.merge(flows, askedAt);
    this.#remember();
  }

  /** Undefined from an agent that has no reports. */
  async #askForReport(connection: Connection, signal: AbortSignal): Promise<Report | undefined> {
    try {
      return fleetReport.parse(await connection.host.reportFleet({ known: this.#board.known }, { signal }));
    } catch (error) {
      if (error instanceof ORPCError && error.status === 404) return undefined;
      throw error;
    }
  }
}

/** Every computer's fleet. */
export class Fleets {
  readonly #computers: Computers;
  readonly #links: Links;
  readonly #deadlines: Deadlines;
  /** By token, so that a name which is revoked or paired again starts with nothing. */
  readonly #fleets = new Map<Computer["tokenHash"], Fleet>();

  constructor(computers: Computers, links: Links, deadlines: Deadlines) {
    this.#computers = computers;
    this.#links = links;
    this.#deadlines = deadlines;
  }

  answer(request: FleetRequest): FleetView {
    const computer = this.#computers.get(request.id);
    const current = new Set(this.#computers.all.map(({ tokenHash }) => tokenHash));
    for (const key of this.#fleets.keys()) if (!current.has(key)) this.#fleets.delete(key);
    const fleet = this.#fleets.get(computer.tokenHash) ?? this.#create(computer);
    this.#fleets.set(computer.tokenHash, fleet);
    return fleet.answer(computer, this.#links.online(computer.id), request);
  }

  #create({ id, tokenHash, flows: memo }: Computer): Fleet {
    return new Fleet(this.#deadlines, memo, (flows) => {
      if (this.#computers.find(id)?.tokenHash === tokenHash) attempt(() => this.#computers.note(id, { flows }));
    });
  }
}
