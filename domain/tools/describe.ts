import * as z from "zod";
import { defineTool } from "../calls/tool.js";
import { limitLines, namedSwitches, unclearFolderLines } from "../grant/effective-grant.js";

export const describeTool = defineTool({
  name: "describe",
  title: "Describe this computer",
  description:
    "Start here. This is the owner's own computer, not your sandbox: " +
    "shows its OS, shell, allowed folders and which switches are on.",
  effect: "read",
  input: z.strictObject({}),
  audit: {},
  switches: [],
  evenWhenPaused: true,
  async run(_args, call) {
    const { machine, shell, graphicalSession } = call.ports;
    const [effective, session] = await Promise.all([call.effectiveGrant(), graphicalSession()]);
    return [
      `Host name: ${machine.hostname}`,
      `OS: ${machine.os} (${machine.arch})`,
      `Shell: ${shell.name}`,
      `Home: ${machine.home}`,
      `Graphical session: ${session ?? "none"}`,
      effective.folders.length > 0 ? "Allowed folders (relative paths start at the first):" : "Allowed folders: none",
      ...effective.folders.map((folder) => `  ${folder}`),
      ...unclearFolderLines(effective),
      "Switches:",
      ...namedSwitches(effective).map(({ name, state }) => `  ${name}: ${state}`),
      ...limitLines(effective),
    ].join("\n");
  },
});
