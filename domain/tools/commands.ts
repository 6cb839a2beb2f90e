import * as z from "zod";
import { defineTool, type Tool } from "../calls/tool.js";
import { isSyncStatus } from "../calls/whole.js";
import { commandInput, cwdInput } from "../commands/inputs.js";
import { runCommand } from "../commands/run.js";
import { jobTools } from "./jobs.js";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;
/** For setting up a confinement before the command, and ending its tree after it. */
const OVERHEAD_MS = 40_000;

const runCommandTool = defineTool({
  name: "run_command",
  title: "Run a command",
  description:
    "Runs a command in a fresh login shell (`describe` names it) with stdin closed, and returns the exit code " +
    "and output. Long output keeps its start and end. For servers, prompts or long work use start_job.",
  effect: "destroy",
  input: z.strictObject({
    command: commandInput,
    cwd: cwdInput,
    timeoutMs: z.int().min(1).max(MAX_TIMEOUT_MS).default(DEFAULT_TIMEOUT_MS),
  }),
  audit: { command: "text", cwd: "text", timeoutMs: "text" },
  switches: ["shell"],
  paths: ({ cwd }) => ({ cwd: { path: cwd, access: "run" } }),
  command: ({ command }) => command,
  readByProgram: isSyncStatus,
  deadlineMs: ({ timeoutMs }) => timeoutMs + OVERHEAD_MS,
  run: ({ command, timeoutMs }, call) => runCommand(call, command, timeoutMs),
});

export const commandTools: readonly Tool[] = [runCommandTool, ...jobTools];
