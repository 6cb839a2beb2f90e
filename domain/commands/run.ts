import { Failure, messageOf } from "../../ports/failure.js";
import { TOO_LARGE_WHOLE } from "../calls/answer.js";
import { type Answer, text } from "../calls/tool.js";
import { shorten } from "../common/text.js";
import { TIMED_OUT, unlessAborted, within } from "../common/time.js";
import { Capture, sections } from "./capture.js";
import { confinementHint } from "./confinement-hints.js";
import { type CommandCall, exitLine, OUTPUT_CHARS, PROFILE_PROBLEM, startCommand } from "./start.js";
import { WholeOutput } from "./whole-output.js";

/** An idle agent should hold no shell. */
const SPARE_LIFE_MS = 20_000;
/** A process stuck in the kernel survives even SIGKILL. */
const LAST_OUTPUT_MS = 1000;

/** Preparing runs the owner's profile, so it lives under the grant like any other work. */
function prepareNextShell(call: CommandCall): void {
  const { shell, clock } = call.ports;
  const hold = call.hold("spare");
  const expiry = new AbortController();
  const expire = (): void => expiry.abort();
  const stopTimer = clock.after(SPARE_LIFE_MS, expire);
  if (hold.signal.aborted) expire();
  hold.signal.addEventListener("abort", expire);
  void shell.prepare(call.paths.cwd, expiry.signal).finally(() => {
    stopTimer();
    hold.release();
  });
}

/** It ends with a line break, so that a note which is joined to it stays off its last line. */
function wholeAnswer(code: number, stdout: WholeOutput, stderr: Capture, note: string): Answer {
  const printed = stdout.text();
  if (printed === undefined) throw new Failure(TOO_LARGE_WHOLE);
  const out = printed === "" ? "" : `\n--- stdout ---\n${printed.replace(/\n$/, "")}`;
  const all = `${exitLine(code)}${out}${sections(new Capture(), stderr, OUTPUT_CHARS)}\n`;
  return { content: [all, note].filter(Boolean).map(text), exitCode: code };
}

export async function runCommand(call: CommandCall, command: string, timeoutMs: number): Promise<Answer> {
  const { clock } = call.ports;
  const output = { stdout: new Capture(), stderr: new Capture() };
  const whole = call.whole ? new WholeOutput() : undefined;
  const answer = (headline: string, rest: Omit<Answer, "content">, note = ""): Answer => ({
    content: [headline + sections(output.stdout, output.stderr, OUTPUT_CHARS - headline.length - note.length), note]
      .filter(Boolean)
      .map(text),
    ...rest,
  });

  call.show({ kind: "command" });
  const running = await startCommand(call, {
    command,
    input: "closed",
    onOutput(stream, bytes) {
      output[stream].add(bytes);
      if (stream === "stdout") whole?.add(bytes);
    },
  });
  call.show({ kind: "command", tree: running.tree });
  const exit = await within(clock, timeoutMs, unlessAborted(running.exited, call.signal));
  if (exit !== undefined && exit !== TIMED_OUT) {
    running.release(running.tree !== undefined);
    if (running.tree) call.keepLeftovers(running.tree);
    if (!exit.began) return answer(PROFILE_PROBLEM, { isError: true, exitCode: exit.code, detail: PROFILE_PROBLEM });
    prepareNextShell(call);
    // Many programs exit 0 after failing to write a setting, so the code is no guide to whether stderr matters.
    const errors = output.stderr.kept() + (exit.code === 0 ? "" : output.stdout.kept());
    const hint = confinementHint(errors, call.paths.cwd.confinement, call.ports.machine.home);
    const notes = [...((await running.notes?.()) ?? []), ...hint];
    if (whole) return wholeAnswer(exit.code, whole, output.stderr, notes.join(" "));
    return answer(exitLine(exit.code), { exitCode: exit.code }, notes.join(" "));
  }

  await running.end();
  const last = await within(clock, LAST_OUTPUT_MS, running.exited);
  const exitCode = last === TIMED_OUT ? undefined : last.code;
  if (exit === undefined) {
    const reason = shorten(messageOf(call.signal.reason), 2000);
    return answer(`The command was ended, with all that it started: ${reason}`, {
      ended: true,
      exitCode,
      detail: reason,
    });
  }
  const detail = `Timed out after ${timeoutMs / 1000} s and was ended, with all that it started.`;
  const advice =
    last !== TIMED_OUT && !last.began
      ? PROFILE_PROBLEM
      : "Raise timeoutMs, or use start_job for long or interactive work.";
  return answer(`${detail} ${advice}`, { exitCode, detail }, (await running.notes?.())?.join(" "));
}
