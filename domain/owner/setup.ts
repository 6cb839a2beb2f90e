import { Failure, messageOf } from "../../ports/failure.js";
import { acceptSandboxUrl, linkName } from "../common/sandbox-url.js";
import { reachLines } from "../grant/reach.js";
import type { LinkStatus } from "../link/link-keeper.js";
import { requireLinks } from "./known-link.js";
import { requireLimitsInPlace, restoredLinkNotes, trashedStateWarnings } from "./other-agents.js";
import type { OwnerPorts } from "./owner-ports.js";
import { pair } from "./pairing.js";

const ONLINE_DEADLINE_MS = 20_000;
const POLL_MS = 100;
const GRANT_POLLS = 10;

export type Phase = "computer-enrolling" | "computer-starting";

/** Shows the steps of `setup` to an installer or to a person. */
export interface SetupProgress {
  /** Shows `doing` while the work runs, then what `done` says of its result. */
  step<T>(phase: Phase, doing: string, work: () => Promise<T>, done: (result: T) => string): Promise<T>;
  note(phase: Phase, message: string): void;
}

export interface SetupOptions {
  readonly url: string;
  readonly pair: string;
  readonly allowHttp: boolean;
  readonly autostart: boolean;
  readonly launchAgent: boolean;
}

/** The link works without it, so a failure is only a note. */
async function registerAutostart(ports: OwnerPorts, options: SetupOptions): Promise<string[]> {
  if (!options.autostart) return ["Autostart is left as it was, as asked."];
  try {
    return await (await ports.autostart()).register(options);
  } catch (error) {
    return [`Autostart was not registered, so after a reboot run \`intentic-host run\`. ${messageOf(error)}`];
  }
}

async function waitOnline({ daemon, clock }: OwnerPorts, name: string): Promise<LinkStatus> {
  const deadline = clock.elapsed() + ONLINE_DEADLINE_MS;
  for (let pollsOnline = 0; ;) {
    const status = await daemon.status();
    const link = status?.links.find(({ sandboxUrl }) => linkName(sandboxUrl) === name);
    // Its grant follows within moments, if the sandbox sends one at all.
    if (link?.state === "online" && (link.grantInForce || ++pollsOnline > GRANT_POLLS)) return link;
    if (link?.state === "revoked") throw new Failure(`The link did not come online. ${link.lastError}`);
    if (link?.state !== "online" && clock.elapsed() > deadline) {
      const cause = status
        ? `${link?.lastError ?? "The sandbox has not answered."} The agent keeps trying`
        : "The agent has stopped. Start it with `intentic-host run`";
      throw new Failure(
        `The link is saved, but did not come online within ${ONLINE_DEADLINE_MS / 1000} s. ${cause}; ` +
          `\`intentic-host doctor\` checks each hop.`,
      );
    }
    await new Promise<void>((resolve) => clock.after(POLL_MS, resolve));
  }
}

export async function setup(
  ports: OwnerPorts,
  options: SetupOptions,
  showProgress: () => SetupProgress,
): Promise<void> {
  const name = acceptSandboxUrl(options.url, options.allowHttp);
  await requireLimitsInPlace(ports);
  const notes = restoredLinkNotes(ports);
  const progress = showProgress();
  await progress.step(
    "computer-enrolling",
    `Pairing with ${name}`,
    () => pair(ports, name, options.pair),
    ({ id }) => `Paired as ${id}`,
  );
  const start = async (): Promise<void> => {
    notes.push(...(await registerAutostart(ports, options)));
    notes.push(...(await ports.daemon.start(name)).notes);
    notes.push(...reachLines(await waitOnline(ports, name), ports.machine.platform));
  };
  try {
    await progress.step("computer-starting", "Starting the agent", start, () => "Connected: this computer is online");
  } finally {
    for (const note of notes) progress.note("computer-starting", note);
  }
  progress.note(
    "computer-starting",
    "`intentic-host status` shows what the sandbox may do here, and `intentic-host pause` stops it.",
  );
}

/** Starts the agent for the saved links, and returns what to tell the owner. */
export async function startInBackground(ports: OwnerPorts): Promise<string[]> {
  const { config, network, daemon } = ports;
  const [trashed] = await trashedStateWarnings(ports);
  if (trashed !== undefined) throw new Failure(trashed);
  const restored = restoredLinkNotes(ports);
  const warnings = await network.refresh(requireLinks(config).map(({ sandboxUrl }) => sandboxUrl)).then(
    () => [],
    (error: unknown) => [`Warning: this terminal's proxy and CA settings were not saved. ${messageOf(error)}`],
  );
  const { status, started, notes } = await daemon.start();
  return [
    ...warnings,
    ...restored,
    ...notes,
    `The agent is ${started ? "now" : "already"} running (pid ${status.pid}).`,
  ];
}
