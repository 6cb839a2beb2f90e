import { Failure } from "../../ports/failure.js";
import type { Answer, ToolCall } from "../calls/tool.js";
import { PlainLines } from "./plain-lines.js";
import { createFlowRegistry } from "./registry.js";
import { listSandboxes } from "./sandboxes.js";
import { type AskedSlug, readSlug, unknownSlug } from "./slugs.js";
import { Transcript } from "./transcript.js";
import { answerOf, nameOf } from "./wording.js";

/** Halfway through a swap the container is gone, which must not read as if the sandbox were. */
async function awayForChange(call: ToolCall, asked: AskedSlug): Promise<Failure | undefined> {
  const running = await call
    .perHost(createFlowRegistry)
    .adopt()
    .catch(() => []);
  const ticket = asked.among(running.map(({ flow }) => flow.ticket));
  return (
    ticket &&
    new Failure(
      `There is no container to read a log from while the ${nameOf(ticket)} is running. ` +
        "Try again when it has finished.",
    )
  );
}

/** Reading a log takes no turn on the slug, so it works during a change. */
export async function readLogs(call: ToolCall<"sandboxes" | "shell">, typed: string, wanted: number): Promise<Answer> {
  const asked = await readSlug(call, typed);
  const sandboxes = await listSandboxes(call);
  const sandbox = asked.among(sandboxes);
  if (!sandbox) throw (await awayForChange(call, asked)) ?? unknownSlug(sandboxes, asked.slug);
  if (sandbox.fallback === "only")
    throw (await awayForChange(call, asked)) ?? new Failure(sandbox.interrupted ?? "A swap has just ended. Try again.");

  const transcript = new Transcript();
  const lines = new PlainLines((line) => transcript.add(line));
  lines.write(await (await call.ports.docker()).logs(call.permit, sandbox.container, wanted, call.signal));
  lines.end();
  transcript.close();
  call.publish(transcript.read());

  const log = `log of sandbox "${sandbox.slug}"${sandbox.running ? "" : ", which is not running"}`;
  const read =
    transcript.count === 0
      ? `There is nothing in the ${log}.`
      : `Read the last ${transcript.count === 1 ? "line" : `${transcript.count} lines`} of the ${log}.`;
  return answerOf(
    { outcome: "ok", message: `${read} Nothing was changed.` },
    transcript,
    `\`docker logs ${sandbox.container}\` on this computer shows them.`,
  );
}
