// What a sandbox's own code does with our answers. None of it can follow a note about a cut.

const textsOf = ({ content }) => content.filter(({ type }) => type === "text").map(({ text }) => text);

/** The first line that is a JSON object. An error reads as "switched off". */
export async function readSyncStatus(call) {
  const result = await call("run_command", { command: "intentic-sync status --json" });
  if (result.isError) return "switched off";
  for (const line of textsOf(result).join("").split("\n")) {
    try {
      if (line.startsWith("{")) return JSON.parse(line);
    } catch {
      continue;
    }
  }
  return "absent";
}

export async function readFleet(call) {
  const result = await call("list_sandboxes", {});
  return result.isError ? [] : JSON.parse(textsOf(result).join(""));
}

/** Each file below the folder, as its first text part, all asked for at once. What fails is left out. */
export async function importFolder(call, folder, prefix = "") {
  const listing = await call("list_dir", { path: folder });
  const entries = listing.isError ? [] : JSON.parse(textsOf(listing)[0]);
  const found = await Promise.all(
    entries.map(async ({ name, kind }) => {
      const path = `${folder}/${name}`;
      if (kind === "directory") return importFolder(call, path, `${prefix}${name}/`);
      const result = kind === "file" && (await call("read_file", { path }));
      return !result || result.isError ? {} : { [prefix + name]: textsOf(result)[0] };
    }),
  );
  return Object.assign({}, ...found);
}
