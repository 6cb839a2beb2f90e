import { Failure } from "../../ports/failure.js";
import type { ToolCall } from "../calls/tool.js";
import { parseFolder } from "../paths/roots.js";
import { quote } from "../common/text.js";

/** One letter before a colon is a Windows drive. */
const SCHEME = /^[a-z][a-z0-9+.-]+:/i;
const HOST_AND_PORT = /^(?:localhost|[\w-]+(?:\.[\w-]+)+):\d+(?:[/?#]|$)/i;
/** Such as `view-source:file:///…`, which would show a file without the gate having seen its path. */
const WRAPPED_FILE = /^(?:[a-z][a-z0-9+.-]*:)+file:/i;
const PATH = /^[~.]|[\\/]|^[a-z]:/i;

/** Undefined when nothing is there. */
async function openFile(call: ToolCall<"unconfinedShell">, path: string): Promise<string | undefined> {
  const allowed = await call.authorize({
    switches: ["shell"],
    unconfined: true,
    paths: { file: { path, access: "read" } },
  });
  const { file } = allowed.paths;
  if ((await call.ports.fs.fingerprint(file, 0)) === undefined) return undefined;
  await (await call.ports.desktop()).openFile(file);
  return `Asked the desktop to open ${quote(file.path)}.`;
}

function pathOfUrl(call: ToolCall, url: string): string {
  const path = parseFolder(url.replace(/[?#].*/, "").replace(/^file:\/(?!\/)/i, "file:///"), call.ports.machine);
  if (path === undefined)
    throw new Failure(`${quote(url)} does not name a file on this computer. Give the file's path instead.`);
  return path;
}

export async function open(call: ToolCall<"unconfinedShell">, given: string): Promise<string> {
  const target = given.trim();
  if (target === "" || /\p{Cc}/u.test(target))
    throw new Failure("Nothing was opened: target must be one line that names an app, a file or a URL.");
  if (WRAPPED_FILE.test(target))
    throw new Failure("Nothing was opened: a file: URL can't be inside another URL. Give the file's path instead.");
  const desktop = await call.ports.desktop();
  const isFileUrl = /^file:/i.test(target);
  if (!isFileUrl && (SCHEME.test(target) || HOST_AND_PORT.test(target))) {
    // A handler's command line is made by pasting the URL into it, where a space or a quote would start another
    // argument.
    const url = (HOST_AND_PORT.test(target) ? `http://${target}` : target).replace(/[ "]/g, encodeURIComponent);
    await desktop.openUrl(call.permit, url);
    return `Asked the desktop to open ${quote(url)}.`;
  }
  const isPath = isFileUrl || PATH.test(target);
  if (!isPath && !target.startsWith("-") && (await desktop.openApp(call.permit, target)))
    return `Started ${quote(target)}. list_windows shows its window once it is up.`;
  const opened = await openFile(call, isFileUrl ? pathOfUrl(call, target) : target);
  if (opened !== undefined) return opened;
  throw new Failure(
    `There is no ${isPath ? "" : "app or "}file named ${quote(target)}. ` +
      "A web address needs its https://, and an app with arguments needs run_command.",
  );
}
