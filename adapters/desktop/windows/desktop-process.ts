import { dirname } from "node:path";
import { Unavailable } from "../../../ports/desktop.js";
import { Failure } from "../../../ports/failure.js";
import { MAX_CAPTURE_BYTES } from "../common/capture.js";
import type { Child } from "../../process/runner.js";
import type { Machine } from "../../../ports/machine.js";
import type { Clock } from "../../../ports/clock.js";
import type { ProcessRunner } from "../../process/runner.js";
import { DESKTOP_SCRIPT } from "./desktop-source.js";
import { findPowerShell, powerShellEnvironment } from "../../process/windows-programs.js";

export interface DesktopProcessDeps {
  readonly machine: Machine;
  readonly clock: Clock;
  readonly runner: ProcessRunner;
}

/** The first answer includes compiling the C#, which a virus scanner can slow down. */
const ANSWER_DEADLINE_MS = 40_000;
const IDLE_MS = 30_000;
const CHECK_POLICY = "The computer's owner can check that a policy or a virus scanner is not blocking PowerShell.";

const encode = (text: string): string => Buffer.from(text).toString("base64");
export const decode = (encoded: string): string => Buffer.from(encoded, "base64").toString();

/** A PowerShell that takes a second to start, so it stays for the next request, and leaves when none comes. */
export class DesktopProcess {
  readonly #deps: DesktopProcessDeps;
  readonly #source: string;
  #child: Child | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #cancelIdle: (() => void) | undefined;

  constructor(deps: DesktopProcessDeps, source: string) {
    this.#deps = deps;
    this.#source = source;
  }

  /** The text travels on stdin as data. Rejects with a `Failure`. */
  ask(verb: string, text: string = "", ...numbers: readonly number[]): Promise<string> {
    const answer = this.#last.then(async () => {
      this.#cancelIdle?.();
      const child = (this.#child ??= await this.#start());
      try {
        return await this.#exchange(child, [verb, encode(text), ...numbers].join(" "));
      } finally {
        if (this.#child) this.#cancelIdle = this.#deps.clock.after(IDLE_MS, () => this.#close());
      }
    });
    this.#last = answer.catch(() => undefined);
    return answer;
  }

  /** Lets it leave as soon as the requests made so far are answered. */
  closeWhenDone(): void {
    this.#last = this.#last.then(() => this.#close());
  }

  /** The script ends with its input. */
  #close(): void {
    this.#cancelIdle?.();
    this.#child?.process.stdin?.end();
    this.#child = undefined;
  }

  async #start(): Promise<Child> {
    const { machine, runner } = this.#deps;
    const file = findPowerShell(machine);
    // Without -InputFormat None, 5.1 reads stdin for itself.
    // A bare app name is looked for in the current folder first, so it starts in PowerShell's own folder.
    const args = [
      "-NoLogo",
      "-NoProfile",
      "-NonInteractive",
      "-InputFormat",
      "None",
      "-EncodedCommand",
      Buffer.from(DESKTOP_SCRIPT, "utf16le").toString("base64"),
    ];
    const child = await runner.start({
      file,
      args,
      cwd: dirname(file),
      env: powerShellEnvironment(machine, file),
      stdio: ["pipe", "pipe", "ignore"],
    });
    child.process.stdin?.write(`${encode(this.#source)}\n`);
    void child.exited.then(() => this.#child === child && this.#close());
    return child;
  }

  #exchange(child: Child, request: string): Promise<string> {
    const { stdin, stdout } = child.process;
    return new Promise((resolve, reject) => {
      let line = "";
      const stopListening = (): void => {
        cancelDeadline();
        stdout?.off("data", onData).off("close", onClose);
      };
      const giveUp = (why: string): void => {
        stopListening();
        this.#close();
        void child.endTree();
        reject(new Unavailable(`PowerShell, which works the desktop, ${why}.`, CHECK_POLICY));
      };
      const onClose = (): void => giveUp("ended without an answer");
      const onData = (chunk: Buffer): void => {
        line += chunk.toString("latin1");
        if (line.length > MAX_CAPTURE_BYTES) return giveUp("gave more than can be handled");
        if (!chunk.includes("\n")) return;
        const [, outcome, answer = ""] = /(?:^|\n)(?:\xef\xbb\xbf)?(ok|failed) ([^\r\n]*)\r?\n/.exec(line) ?? [];
        if (outcome === undefined) return;
        stopListening();
        if (outcome === "ok") resolve(answer);
        else reject(new Failure(decode(answer)));
      };
      const cancelDeadline = this.#deps.clock.after(ANSWER_DEADLINE_MS, () =>
        giveUp(`did not answer within ${ANSWER_DEADLINE_MS / 1000} s`),
      );
      stdout?.on("data", onData).on("close", onClose);
      stdin?.write(`${request}\n`);
    });
  }
}
