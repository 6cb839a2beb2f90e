import type { Machine } from "../../ports/machine.js";
import type { CommandSpec } from "../../ports/shell.js";
import { FOLDER_SETTING, howToAllow } from "../system/mac-privacy.js";

const GUARDED = /\b(Desktop|Documents|Downloads|Library|Volumes)\b/;

/** On macOS, tells `note` once if a command's errors look like the doing of the privacy settings. */
export function withPrivacyHint(
  { platform, env }: Machine,
  folder: string,
  spec: CommandSpec,
  note: (hint: string) => void,
): CommandSpec {
  if (platform !== "darwin") return spec;
  let told = false;
  return {
    ...spec,
    onOutput(stream, bytes) {
      spec.onOutput(stream, bytes);
      if (told || (stream === "stdout" && typeof spec.input !== "object")) return;
      const text = Buffer.from(bytes).toString("latin1");
      told = /operation not permitted/i.test(text) && (GUARDED.test(folder) || GUARDED.test(text));
      if (told) note(`macOS may be guarding a folder from this command. ${howToAllow(FOLDER_SETTING, env)}`);
    },
  };
}
