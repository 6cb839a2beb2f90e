import * as z from "zod";
import { defineTool, type Tool } from "../calls/tool.js";
import { changeDeadlineMs } from "./files-change.js";

const cpDownload = defineTool({
  name: "cp_download",
  title: "Download",
  description: "Only for `intentic-host cp --url MCP_URL SRC DST`, which copies files and folders (computer:PATH).",
  effect: "read",
  input: z.strictObject({ path: z.string(), request: z.string().optional() }),
  audit: { path: "text", request: "length" },
  switches: [],
  paths: ({ path }) => ({ top: { path, access: "read" } }),
  deadlineMs: changeDeadlineMs,
  run: async ({ request = "" }, call) =>
    (await import("../copying/download.js")).download(call, call.paths.top, request),
});

const cpUpload = defineTool({
  name: "cp_upload",
  title: "Upload",
  description: "Only for `intentic-host cp`.",
  effect: "destroy",
  input: z.strictObject({
    path: z.string(),
    entries: z.int().optional(),
    bytes: z.int().optional(),
    id: z.string().optional(),
    request: z.string().optional(),
    data: z.string().optional(),
  }),
  audit: { path: "text", entries: "text", bytes: "text", id: "text", request: "length", data: "length" },
  switches: ["write"],
  paths: ({ path }) => ({ top: { path, access: "write" } }),
  continues: ({ id }) => id !== undefined,
  deadlineMs: changeDeadlineMs,
  async run({ entries = 0, bytes = 0, id, request = "", data = "" }, call) {
    const { beginUpload, continueUpload } = await import("../copying/uploads.js");
    return id === undefined ? beginUpload(call, { entries, bytes }) : continueUpload(call, id, request, data);
  },
});

export const copyTools: readonly Tool[] = [cpDownload, cpUpload];
