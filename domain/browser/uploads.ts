import type { Upload } from "../../ports/browser-files.js";
import type { Browser, BrowserAction, ListedElement } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import type { ToolCall } from "../calls/tool.js";
import { chunksOf, MIB } from "../common/bytes.js";
import { quote } from "../common/text.js";
import { splitPath } from "../paths/names.js";
import { pathRules } from "../paths/path-rules.js";

const MAX_FILES = 100;
const MAX_BYTES = 100 * MIB;

async function* whole(file: OpenFile, path: string): AsyncGenerator<Uint8Array> {
  let size = 0;
  for await (const chunk of chunksOf(file)) {
    size += chunk.length;
    yield chunk;
  }
  if (size < file.size) throw new Failure(`${quote(path)} shrank while it was read. Nothing was uploaded.`);
}

/** Every file is allowed and open before the page is touched, and the page gets what those open files hold. */
export async function uploadFiles(
  call: ToolCall<"control">,
  browser: Browser,
  element: ListedElement,
  { files: paths, submit }: { readonly files: readonly string[]; readonly submit: boolean },
  action: BrowserAction,
): Promise<void> {
  if (!browser.upload) throw new Failure("This browser can't upload files.");
  if (paths.length > MAX_FILES) throw new Failure(`At most ${MAX_FILES} files can be uploaded at once.`);
  const rules = pathRules(call.ports.machine.platform);
  const [opened, files]: [OpenFile[], Upload[]] = [[], []];
  try {
    for (const path of paths) {
      const permit = (await call.authorize({ switches: [], paths: { file: { path, access: "read" } } })).paths.file;
      const file = await call.ports.fs.open(permit);
      opened.push(file);
      files.push({ name: splitPath(rules, permit.path).name, content: whole(file, permit.path) });
    }
    if (opened.reduce((total, { size }) => total + size, 0) > MAX_BYTES)
      throw new Failure(`At most ${MAX_BYTES / MIB} MiB can be uploaded at once. Send more with a command.`);
    await browser.upload(call.permit, element, { files, submit }, action);
  } finally {
    for (const file of opened) file.close();
  }
}
