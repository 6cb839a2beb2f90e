import * as z from "zod";
import { Failure } from "../../ports/failure.js";
import { defineTool, text, type Tool } from "../calls/tool.js";
import { changeSandbox } from "../flows/change.js";
import { readLogs } from "../flows/logs.js";
import { listSandboxes, rowOf } from "../flows/sandboxes.js";
import { IC_DEADLINE_MS } from "../flows/wording.js";
import { MAX_ANSWER_CHARS } from "../common/text.js";

/** Past the flow's own deadline, so that a call which waits hears how it ended. */
const changeDeadlineMs = (): number => IC_DEADLINE_MS + 2 * 60_000;

const listSandboxesTool = defineTool({
  name: "list_sandboxes",
  title: "List sandboxes",
  description: "Lists the Intentic sandboxes on this computer as JSON, with their slugs.",
  effect: "read",
  input: z.strictObject({}),
  audit: {},
  switches: ["sandboxes", "shell"],
  readByProgram: () => true,
  async run(_args, call) {
    const sandboxes = await listSandboxes(call);
    const json = JSON.stringify(sandboxes.map(rowOf));
    if (!call.whole && json.length > MAX_ANSWER_CHARS)
      throw new Failure(
        `${sandboxes.length} sandboxes are too many for one answer. \`docker ps --all\` on this computer lists them.`,
      );
    return { content: [text(json)], detail: `${sandboxes.length} listed.` };
  },
});

const sandboxLogsTool = defineTool({
  name: "sandbox_logs",
  title: "Read a sandbox's log",
  description: "The last lines of a sandbox's stdout and stderr. Changes nothing.",
  effect: "read",
  input: z.strictObject({ slug: z.string(), lines: z.int().min(1).max(2000).default(200) }),
  audit: { slug: "text", lines: "text" },
  switches: ["sandboxes", "shell"],
  run: ({ slug, lines }, call) => readLogs(call, slug, lines),
});

const manageSandboxTool = defineTool({
  name: "manage_sandbox",
  title: "Start or stop a sandbox",
  description: "Starts, stops or restarts a sandbox and its tunnel. On your own sandbox this cuts you off.",
  effect: "destroy",
  input: z.strictObject({ op: z.enum(["start", "stop", "restart"]), slug: z.string() }),
  audit: { op: "text", slug: "text" },
  switches: ["sandboxes"],
  deadlineMs: changeDeadlineMs,
  run: (change, call) => changeSandbox(call, "manage_sandbox", change),
});

const swapSandboxTool = defineTool({
  name: "swap_sandbox",
  title: "Update a sandbox",
  description:
    "prepare readies an update and changes nothing. " +
    "update, rollback and rebuild (needs hash, the approved overlay's sha256) replace the container, cutting " +
    "you off if it is yours. Takes minutes and can't be cancelled; repeat the call while it runs to join it.",
  effect: "destroy",
  input: z.strictObject({
    op: z.enum(["prepare", "update", "rebuild", "rollback"]),
    slug: z.string(),
    hash: z.string().optional(),
  }),
  audit: { op: "text", slug: "text", hash: "text" },
  switches: ["sandboxes"],
  deadlineMs: changeDeadlineMs,
  run: (change, call) => changeSandbox(call, "swap_sandbox", change),
});

const removeSandboxTool = defineTool({
  name: "remove_sandbox",
  title: "Remove a sandbox",
  description: "Deletes a sandbox from this computer. It can't be cancelled or undone.",
  effect: "destroy",
  input: z.strictObject({ slug: z.string() }),
  audit: { slug: "text" },
  switches: ["sandboxRemove"],
  deadlineMs: changeDeadlineMs,
  run: ({ slug }, call) => changeSandbox(call, "remove_sandbox", { op: "remove", slug }),
});

export const fleetTools: readonly Tool[] = [
  listSandboxesTool,
  sandboxLogsTool,
  manageSandboxTool,
  swapSandboxTool,
  removeSandboxTool,
];
