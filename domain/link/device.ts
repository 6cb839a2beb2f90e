import { messageOf } from "../../ports/failure.js";
import type { Ports } from "../../ports/ports.js";
import type { DeviceReport, FlowFrame, Identity } from "../../ports/session.js";
import { abridged, auditArguments, recordOutcome } from "../audit/entry.js";
import { isRecord } from "../common/records.js";
import { TIMED_OUT, within } from "../common/time.js";

const MACHINE_ID_WAIT_MS = 3000;

const NO_AGENT_FLOWS =
  "This computer runs intentic-host, which a sandbox can't upgrade or restart. Its owner can, in a terminal there. " +
  "To upgrade: install the new intentic-host, then run `intentic-host run`. " +
  "To restart: `intentic-host run --stop`, then `intentic-host run`.";

/** What the newer generation of sandboxes asks about this computer and its agent, on one link. */
export class Device {
  readonly #link: string;
  readonly #refusal: () => string | undefined;
  readonly #ports: Ports;
  #lastRecorded: string | undefined;

  constructor(link: string, ports: Ports, refusal: () => string | undefined) {
    this.#link = link;
    this.#refusal = refusal;
    this.#ports = ports;
  }

  /** The id is optional, so a system that is slow to give it never holds up a connection. */
  async identity(): Promise<Identity> {
    const { machine, machineId, clock, log } = this.#ports;
    const finding = machineId?.().catch((error: unknown) => {
      log(`No machine id: ${messageOf(error)}.`);
      return undefined;
    });
    const id = finding && (await within(clock, MACHINE_ID_WAIT_MS, finding));
    return { hostname: machine.hostname, ...(id !== undefined && id !== TIMED_OUT && { machineId: id }) };
  }

  /** Sandboxes poll this, so it is on record only when its outcome changes. */
  async report(granted: Promise<boolean> | undefined): Promise<DeviceReport | { refused: string }> {
    const { machine, clock } = this.#ports;
    const [identity, hasGrant = true] = await Promise.all([this.identity(), granted]);
    const refused = hasGrant ? this.#refusal() : "This connection has not been sent its grant yet.";
    const detail = refused ?? "Gave this computer's name, system and id.";
    if (detail !== this.#lastRecorded) {
      const subject = { tool: "report", sandbox: this.#link, door: "link" } as const;
      recordOutcome(this.#ports, subject, refused ? "refused" : "ok", `${detail} Repeats are not recorded.`);
    }
    this.#lastRecorded = detail;
    return refused ? { refused } : { ...identity, os: machine.platform, capturedAt: clock.now() };
  }

  refuseAgentFlow(input: unknown): FlowFrame {
    const args = auditArguments({ op: isRecord(input) ? input["op"] : undefined }, { op: "text" });
    const subject = { tool: "runAgentFlow", sandbox: this.#link, door: "flow", args: abridged(args) } as const;
    recordOutcome(this.#ports, subject, "refused", NO_AGENT_FLOWS);
    return { kind: "error", message: NO_AGENT_FLOWS };
  }
}
