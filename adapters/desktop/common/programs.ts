import { setTimeout as sleep } from "node:timers/promises";
import { type Problem, Unavailable } from "../../../ports/desktop.js";
import { Failure, messageOf } from "../../../ports/failure.js";
import type { Environment } from "../../../ports/machine.js";
import { findProgram } from "../../process/find-program.js";
import type { Child, Exit, RunResult, RunSpec } from "../../process/runner.js";
import type { Machine } from "../../../ports/machine.js";
import type { ProcessRunner } from "../../process/runner.js";

export interface DesktopDeps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const PROGRAM_DEADLINE_MS = 15_000;
/** An app that can't start says so within this time. */
const EARLY_EXIT_MS = 1500;

/** The packages whose name is not the program's. */
const PACKAGES: Readonly<Record<string, string>> = {
  "wl-copy": "wl-clipboard",
  "wl-paste": "wl-clipboard",
  "xdg-open": "xdg-utils",
  import: "imagemagick",
  gio: "libglib2.0-bin (glib2)",
  swaymsg: "sway",
  hyprctl: "hyprland",
};

type RunOptions = Partial<Pick<RunSpec, "input" | "maxBytes" | "signal" | "timeoutMs" | "env">>;

/** The child's exit, or undefined if it still runs after `ms`. */
async function exitWithin(child: Child, ms: number): Promise<Exit | undefined> {
  const timer = new AbortController();
  try {
    return await Promise.race([child.exited, sleep(ms, undefined, { signal: timer.signal })]);
  } finally {
    timer.abort();
  }
}

/** Runs the desktop's own programs in the desktop's environment, and words their failures. */
export class Programs {
  readonly deps: DesktopDeps;
  readonly env: Environment;

  constructor(deps: DesktopDeps, env: Environment) {
    this.deps = deps;
    this.env = env;
  }

  find(name: string): string | undefined {
    return findProgram({ platform: this.deps.machine.platform, env: this.env }, name);
  }

  need(name: string): string {
    const file = this.find(name);
    if (!file)
      throw new Unavailable(
        `${name} is not installed on this computer.`,
        `Its owner can install the package ${PACKAGES[name] ?? name}.`,
      );
    return file;
  }

  /** Rejects only when the program is missing or had to be ended. */
  async attempt(
    name: string,
    args: readonly string[],
    { timeoutMs = PROGRAM_DEADLINE_MS, env, ...options }: RunOptions = {},
  ): Promise<RunResult> {
    const result = await this.deps.runner.run({
      file: this.need(name),
      args,
      env: { ...this.env, ...env },
      timeoutMs,
      ...options,
    });
    options.signal?.throwIfAborted();
    if (result.cutShort === "overflow")
      throw new Failure(
        `${name} gave more than ${Math.round(result.stdout.length / 2 ** 20)} MiB, which is too much to handle.`,
      );
    if (result.cutShort)
      throw new Failure(`${name} did not finish within ${timeoutMs / 1000} s. The screen may be locked or asleep.`);
    return result;
  }

  async output(name: string, args: readonly string[], options?: RunOptions): Promise<Buffer> {
    const result = await this.attempt(name, args, options);
    if (result.code !== 0) throw failureOf(name, result);
    return result.stdout;
  }

  /**
   * Runs a program that takes its input and then forks to serve it.
   * That fork is the user's, and holds none of our pipes.
   */
  async handOver(name: string, args: readonly string[], input: string): Promise<void> {
    const child = await this.deps.runner.start({
      file: this.need(name),
      args,
      cwd: "/",
      env: this.env,
      stdio: ["pipe", "ignore", "ignore"],
      independent: true,
    });
    child.process.stdin?.end(input);
    const exit = await exitWithin(child, PROGRAM_DEADLINE_MS);
    if (!exit) await child.endTree();
    if (exit?.code !== 0)
      throw new Failure(
        `${name} ` +
          `${exit ? `failed with ${exitText(exit)}` : `did not finish within ${PROGRAM_DEADLINE_MS / 1000} s`}. ` +
          `The screen may be locked, or the display gone.`,
      );
  }

  /** Starts a program that is the user's from then on, and notices if it fails at once. */
  async launch(name: string, args: readonly string[], advice: string): Promise<void> {
    const { runner, machine } = this.deps;
    const exit = await exitWithin(
      await runner.start({
        file: this.need(name),
        args,
        cwd: machine.home,
        env: this.env,
        stdio: "ignore",
        independent: true,
      }),
      EARLY_EXIT_MS,
    );
    if (exit && exit.code !== 0) throw new Failure(`${name} ended at once with ${exitText(exit)}. ${advice}`);
  }
}

const exitText = ({ code, signal }: Exit): string => (code === null ? `signal ${signal}` : `exit code ${code}`);

export function failureOf(name: string, result: RunResult): Failure {
  const [said = ""] = result.stderr.toString().trim().slice(0, 300).split("\n");
  return new Failure(`${name} failed with ${exitText(result)}${said && ` (${said})`}.`);
}

/** Runs checks that throw, and collects what they found, each problem once. */
export async function problemsOf(...checks: readonly (() => unknown)[]): Promise<Problem[]> {
  const found = new Map<string, Problem>();
  for (const check of checks) {
    try {
      await check();
    } catch (error) {
      const problem =
        error instanceof Unavailable
          ? error.problem
          : { cause: messageOf(error), fix: "Check that the desktop is running and unlocked." };
      found.set(problem.cause, problem);
    }
  }
  return [...found.values()];
}
