import { dirname } from "node:path";
import { Unavailable } from "../../../ports/desktop.js";
import { Failure, messageOf } from "../../../ports/failure.js";
import { MAX_CAPTURE_BYTES } from "../common/capture.js";
import type { Child } from "../../process/runner.js";
import type { Machine } from "../../../ports/machine.js";
import type { Clock } from "../../../ports/clock.js";
import type { ProcessRunner } from "../../process/runner.js";
import { complaintIn } from "./complaint.js";
import type { Script } from "./desktop-source.js";
import { findPowerShell, powerShellEnvironment } from "../../process/windows-programs.js";

export interface DesktopProcessDeps {
  readonly machine: Machine;
  readonly clock: Clock;
  readonly runner: ProcessRunner;
}

/** The first answer includes compiling the C#, which a virus scanner can slow down. */
const ANSWER_DEADLINE_MS = 40_000;
const IDLE_MS = 30_000;
const KEPT_STDERR_CHARS = 20_000;
const CHECK_SCANNER =
  "A virus scanner or a policy may have blocked it. The computer's owner can look in the scanner's history " +
  "(Windows Security, Protection history) and allow it there, or ask whoever manages the computer.";
const ANSWER = /(?:^|\n)(?:\xef\xbb\xbf)?(ok|failed|restricted) ([^\r\n]*)\r?\n/;

const encode = (text: string): string => Buffer.from(text).toString("base64");
export const decode = (encoded: string): string => Buffer.from(encoded, "base64").toString();

/** A PowerShell that takes a second to start, so it stays for the next request, and leaves when none comes. */
export class DesktopProcess {
  readonly #deps: DesktopProcessDeps;
  readonly #script: Script;
  #child: Child | undefined;
  #stderr = "";
  #last: Promise<unknown> = Promise.resolve();
  #cancelIdle: (() => void) | undefined;

  constructor(deps: DesktopProcessDeps, script: Script) {
    this.#deps = deps;
    this.#script = script;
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
      Buffer.from(this.#script.text, "utf16le").toString("base64"),
    ];
    const env = powerShellEnvironment(machine, file);
    // A scanner also reads command lines, and then Windows refuses to start the process.
    const child = await runner
      .start({ file, args, cwd: dirname(file), env, stdio: ["pipe", "pipe", "pipe"] })
      .catch((error: unknown) => {
        throw this.#unavailable(`did not start (${messageOf(error)})`, CHECK_SCANNER);
      });
    this.#stderr = "";
    child.process.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(0, KEPT_STDERR_CHARS);
    });
    child.process.stdin?.write(`${encode(this.#script.source)}\n`);
    void child.exited.then(() => this.#child === child && this.#close());
    return child;
  }

  #unavailable(why: string, fix: string): Unavailable {
    return new Unavailable(`PowerShell, which ${this.#script.job}, ${why}.`, fix);
  }

  #exchange(child: Child, request: string): Promise<string> {
    const { stdin, stdout } = child.process;
    return new Promise((resolve, reject) => {
      let line = "";
      const stopListening = (): void => {
        cancelDeadline();
        stdout?.off("data", onData);
        child.process.off("close", onClose);
      };
      const giveUp = (why: string, fix = CHECK_SCANNER): void => {
        stopListening();
        this.#close();
        void child.endTree();
        reject(this.#unavailable(why, fix));
      };
      const onClose = (): void => {
        const said = complaintIn(this.#stderr);
        giveUp(`ended without an answer${said && `, saying "${said}"`}`);
      };
      const onData = (chunk: Buffer): void => {
        line += chunk.toString("latin1");
        if (line.length > MAX_CAPTURE_BYTES) return giveUp("gave more than can be handled");
        if (!chunk.includes("\n")) return;
        const [, outcome, answer = ""] = ANSWER.exec(line) ?? [];
        if (outcome === undefined) return;
        if (outcome === "restricted")
          return giveUp(
            `is held to ${answer} mode by a policy, and so may not call into Windows`,
            "Only whoever manages this computer's App Control or AppLocker policy can lift that.",
          );
        stopListening();
        if (outcome === "ok") resolve(answer);
        else reject(new Failure(decode(answer)));
      };
      const cancelDeadline = this.#deps.clock.after(ANSWER_DEADLINE_MS, () =>
        giveUp(`did not answer within ${ANSWER_DEADLINE_MS / 1000} s`),
      );
      stdout?.on("data", onData);
      child.process.on("close", onClose);
      stdin?.write(`${request}\n`);
    });
  }
}
