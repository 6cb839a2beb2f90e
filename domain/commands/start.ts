import { Failure } from "../../ports/failure.js";
import { type CommandSpec, NoSuchFolder, type RunningCommand } from "../../ports/shell.js";
import type { ToolCall } from "../calls/tool.js";
import type { PathNeed } from "../grant/needs.js";
import { CHANGES_LINE_CHARS } from "../checkpoints/findings.js";
import { MAX_ANSWER_CHARS, quote } from "../common/text.js";

export type CommandCall = ToolCall<"shell", { readonly cwd: PathNeed<"run"> }>;

export const OUTPUT_CHARS: number = MAX_ANSWER_CHARS - CHANGES_LINE_CHARS;

export const PROFILE_PROBLEM =
  "The shell did not get as far as the command, which was not run. Unless the output shows another cause, " +
  "the owner's login profile exits, starts another shell or waits, even when it is not interactive.";

export const exitLine = (code: number): string => `Exit code ${code} (${code === 0 ? "success" : "failed"}).`;

/** No other folder is tried in its place: a command meant for an unplugged drive could do harm elsewhere. */
async function folderAdvice(call: CommandCall): Promise<string> {
  const { folders } = await call.effectiveGrant();
  const names = folders.slice(0, 20).map(quote).join(", ");
  const allowed = `The allowed folders are ${names}, and the first is the default.`;
  return (
    "Nothing was run. " +
    `Give a folder that exists as cwd, or make this one by writing a file in it with write_file. ${allowed}`
  );
}

export async function startCommand(call: CommandCall, spec: Omit<CommandSpec, "signal">): Promise<RunningCommand> {
  try {
    return await call.ports.shell.start(call.paths.cwd, { ...spec, signal: call.signal });
  } catch (error) {
    if (error instanceof NoSuchFolder) throw new Failure(`${error.message} ${await folderAdvice(call)}`);
    throw error;
  }
}
