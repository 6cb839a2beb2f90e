import { readdir, readFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import type { Programs } from "../common/programs.js";

const SEE_WHY = "Run it with run_command to see why.";

/** The menu entry with this id or name, such as `org.gnome.Calculator` or `Calculator`. */
async function findMenuEntry({ env, deps }: Programs, name: string): Promise<string | undefined> {
  const wanted = name.toLowerCase().replace(/\.desktop$/, "");
  const folders = [
    env["XDG_DATA_HOME"] || join(deps.machine.home, ".local/share"),
    ...(env["XDG_DATA_DIRS"] || "/usr/local/share:/usr/share").split(":"),
  ];
  for (const folder of folders.filter(isAbsolute).map((data) => join(data, "applications"))) {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      if (!entry.name.endsWith(".desktop") || !(entry.isFile() || entry.isSymbolicLink())) continue;
      const path = join(folder, entry.name);
      if (entry.name.toLowerCase() === `${wanted}.desktop`) return path;
      if (
        /^Name\s*=(.*)$/m
          .exec(await readFile(path, "utf8").catch(() => ""))?.[1]
          ?.trim()
          .toLowerCase() === wanted
      )
        return path;
    }
  }
  return undefined;
}

export async function openApp(programs: Programs, name: string): Promise<boolean> {
  const program = [name, name.toLowerCase()].find((spelled) => programs.find(spelled));
  const entry = program === undefined ? await findMenuEntry(programs, name) : undefined;
  if (program !== undefined) await programs.launch(program, [], SEE_WHY);
  else if (entry !== undefined) await programs.launch("gio", ["launch", entry], SEE_WHY);
  return (program ?? entry) !== undefined;
}

/** The target is a URL or an absolute path, so it can't be read as a flag. */
export function openWithDefaultApp(programs: Programs, target: string): Promise<void> {
  return programs.launch(
    "xdg-open",
    [target],
    "No app may be set up for this kind of file or URL; start one on it with run_command.",
  );
}
