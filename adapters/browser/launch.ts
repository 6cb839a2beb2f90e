import type { Readable, Writable } from "node:stream";
import { connect } from "puppeteer-core";
import type { Browser, BrowserPort, BrowserRules } from "../../ports/browser.js";
import type { ConfinementPort } from "../../ports/confinement.js";
import type { Lazy } from "../../ports/lazy.js";
import type { PathPermit } from "../../ports/permit.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Environment } from "../../ports/machine.js";
import { desktopEnvironment, hasLiveDisplay } from "../desktop/linux/display.js";
import type { Child } from "../process/runner.js";
import type { Machine } from "../../ports/machine.js";
import type { Log } from "../../ports/audit.js";
import type { ProcessRunner } from "../process/runner.js";
import { Chromium } from "./chromium.js";
import { CONFINED_FLAGS, CONFINED_PROFILE, encloseBrowser } from "./confined.js";
import { attempt, bounded, Overdue } from "./deadline.js";
import { holdDownloads, type Profile } from "./downloads.js";
import { BROWSER_SETTING, findBrowser } from "./find-browser.js";
import { isChromiumSnap, packagingOf } from "./packaging.js";
import { pipeTransport } from "./pipe.js";
import { profileFor, snapProfileFor } from "./profile.js";

interface Deps {
  readonly machine: Machine;
  readonly log: Log;
  readonly runner: ProcessRunner;
  readonly confinement: Lazy<ConfinementPort>;
}

interface Plan {
  readonly file: string;
  /** The program that it runs inside, with that program's arguments. */
  readonly before?: readonly string[];
  readonly args: readonly string[];
  readonly env: Environment;
  readonly cwd: string;
  readonly profile: Profile;
  readonly headless: boolean;
}

/** The browser did not start because the system would not let it set up its own sandbox. */
class NoSandbox extends Failure {}

const START_MS = 40_000;
/** A last resort for commands whose caller has long had its answer. */
const PROTOCOL_MS = 120_000;
const KEPT_STDERR_CHARS = 20_000;
const SHOWN_STDERR_CHARS = 1500;
const SANDBOX_FAULT =
  /No usable sandbox|(SUID|setuid) sandbox|without --no-sandbox|move to new namespace|credentials\.cc/;
/** Chromium's exit codes for a profile that another process has open. */
const PROFILE_IN_USE = [0, 21];
/** It also exits with 21 when it can't write there at all. */
const PROFILE_SHUT = /Failed to create .*SingletonLock: (?!File exists)/;

export function browserArguments(profile: string, { headless, root }: { headless: boolean; root: boolean }): string[] {
  return [
    "--remote-debugging-pipe",
    `--user-data-dir=${profile}`,
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    "--hide-crash-restore-bubble",
    "--disable-background-mode",
    // A window that is covered or minimised must still draw, or clicks would wait for it.
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--window-size=1280,900",
    ...(headless ? ["--headless=new", "--mute-audio"] : ["--ozone-platform-hint=auto"]),
    // Chromium refuses to run as root with its sandbox.
    ...(root ? ["--no-sandbox"] : []),
    "about:blank",
  ];
}

async function displayForBrowser(deps: Deps): Promise<{ env: Environment; headless: boolean }> {
  if (deps.machine.platform !== "linux") return { env: deps.machine.env, headless: false };
  const env = await desktopEnvironment(deps);
  return { env, headless: !hasLiveDisplay(env) };
}

function adviceFor(file: string, code: number, stderr: string): string {
  const another = `The owner can name another browser in ${BROWSER_SETTING}.`;
  if (PROFILE_SHUT.test(stderr)) {
    const packaging = packagingOf(file);
    return packaging
      ? `It is a ${packaging}, and can't write to its profile folder. ${another}`
      : "It can't write to its profile folder. The owner can check that folder's permissions, and the disk.";
  }
  return PROFILE_IN_USE.includes(code)
    ? "Another browser process probably has this link's profile open. Ask the owner to close it."
    : another;
}

async function explainFailedStart(file: string, child: Child, error: unknown, stderr: () => string): Promise<Failure> {
  const exit = error instanceof Overdue ? undefined : await attempt(2000, child.exited);
  await child.endTree();
  const cause = exit ? `it exited with ${exit.signal ?? `code ${exit.code}`}` : messageOf(error);
  const advice = adviceFor(file, exit?.code ?? -1, stderr());
  const message = `${file} did not start: ${cause}. ${advice}\n${stderr().slice(-SHOWN_STDERR_CHARS)}`.trim();
  return exit && SANDBOX_FAULT.test(stderr()) ? new NoSandbox(message) : new Failure(message);
}

async function start(deps: Deps, plan: Plan, rules: BrowserRules, signal: AbortSignal): Promise<Browser> {
  signal.throwIfAborted();
  const { file, before = [], env, cwd, headless } = plan;
  const [program = file, ...args] = [...before, file, ...plan.args];
  const child = await deps.runner.start({
    file: program,
    args,
    env,
    cwd,
    stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
  });
  let stderr = "";
  child.process.stderr?.on("data", (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-KEPT_STDERR_CHARS)));
  const transport = pipeTransport(child.process.stdio[3] as Writable, child.process.stdio[4] as Readable);
  // A helper process may keep the pipe open after the browser itself is gone.
  void child.exited.then(() => transport.onclose?.());
  try {
    return await bounded(START_MS, `it did not answer within ${START_MS / 1000} s`, signal, async () => {
      const driver = await connect({ transport, defaultViewport: null, protocolTimeout: PROTOCOL_MS });
      const browser = await Chromium.take(driver, child, rules, headless);
      const root = await driver.target().createCDPSession();
      return Object.assign(browser, { downloads: await holdDownloads(root, plan.profile, rules, browser.closed) });
    });
  } catch (error) {
    if (!signal.aborted) throw await explainFailedStart(file, child, error, () => stderr);
    await child.endTree();
    throw error;
  }
}

const isRoot = (): boolean => process.getuid?.() === 0;

async function launch(deps: Deps, link: string, rules: BrowserRules, signal: AbortSignal): Promise<Browser> {
  const file = findBrowser(deps.machine);
  if (file instanceof Failure) throw file;
  const [profile, { env, headless }] = await Promise.all([
    (isChromiumSnap(file) ? snapProfileFor : profileFor)(deps, link),
    displayForBrowser(deps),
  ]);
  const args = browserArguments(profile, { headless, root: isRoot() });
  return start(
    deps,
    { file, args, env, cwd: profile, profile: { outside: profile, inside: profile }, headless },
    rules,
    signal,
  );
}

async function launchConfined(
  deps: Deps,
  permit: PathPermit<"run">,
  rules: BrowserRules,
  signal: AbortSignal,
): Promise<Browser> {
  const { file, enclosure, profile } = await encloseBrowser(deps, permit, signal);
  const args = [...CONFINED_FLAGS, ...browserArguments(CONFINED_PROFILE, { headless: true, root: isRoot() })];
  const plan = { file, before: enclosure.argv, args, env: enclosure.env, cwd: "/", profile, headless: true };
  const attendants = (enclosure.attendants ?? []).map((attend) => attend());
  const dismiss = (): void => attendants.forEach((attendant) => attendant.close?.());
  const unsaid: string[] = [];
  try {
    const browser = await start(deps, plan, rules, signal).catch((error: unknown) => {
      if (!(error instanceof NoSandbox)) throw error;
      unsaid.push(
        "The browser's own sandbox can't start inside the confinement here, so only the confinement holds it.",
      );
      return start(deps, { ...plan, args: ["--no-sandbox", ...args] }, rules, signal);
    });
    void browser.closed.then(dismiss);
    const notes = async (): Promise<string[]> => [
      ...unsaid.splice(0),
      ...(await Promise.all(attendants.map((attendant) => attendant.notes()))).flat(),
    ];
    return Object.assign(browser, { notes });
  } catch (error) {
    dismiss();
    throw error;
  }
}

export function createChromium(deps: Deps): BrowserPort {
  return {
    launch: (permit, rules, signal) => launch(deps, permit.link, rules, signal),
    launchConfined: (permit, rules, signal) => launchConfined(deps, permit, rules, signal),
  };
}
