import { expect, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { permissionWording } from "../../domain/calls/listing.js";
import { catalogue } from "../../domain/tools/catalogue.js";
import { SWITCH_LABELS, SWITCHES } from "../../ports/switches.js";

/** Each tool with a valid call and what it needs, written out here so that it is not derived from the code under test. */
const CALLS = [
  ["run_command", { command: "true" }, ["shell"]],
  ["start_job", { name: "a", command: "true" }, ["shell"]],
  ["read_job", { name: "a" }, ["shell"]],
  ["write_job", { name: "a", text: "s3cret" }, ["shell"]],
  ["stop_job", { name: "a" }, ["shell"]],
  ["list_jobs", {}, ["shell"]],
  ["read_file", { path: "a" }, "folder"],
  ["list_dir", { path: "." }, "folder"],
  ["search_files", { path: ".", pattern: "a" }, "folder"],
  ["write_file", { path: "a", content: "s3cret" }, ["write"]],
  ["edit_file", { path: "a", edits: [{ oldText: "s3cret", newText: "s3cret2" }] }, ["write"]],
  ["move_file", { from: "a", to: "b" }, ["write"]],
  ["move_file", { moves: [{ from: "a", to: "b" }] }, ["write"]],
  ["copy_file", { from: "a", to: "b" }, ["write"]],
  ["make_dir", { path: "a" }, ["write"]],
  ["trash_file", { path: "a" }, ["write"]],
  ["list_changes", {}, ["write"]],
  ["undo_change", {}, ["write"]],
  ["cp_download", { path: "a" }, "folder"],
  ["cp_upload", { path: "a", entries: 1, bytes: 1 }, ["write"]],
  ["screenshot", {}, ["screen"]],
  ["list_windows", {}, ["screen"]],
  ["read_window", {}, ["screen"]],
  ["focus_window", { id: "1" }, ["control"]],
  ["open", { target: "https://a.test" }, ["shell"]],
  ["clipboard", { action: "read" }, ["screen"]],
  ["clipboard", { action: "write", text: "s3cret" }, ["control"]],
  ["computer", { action: "type", text: "s3cret" }, ["control"]],
  ["browser_open", { url: "a.test" }, ["shell"]],
  ["browser_snapshot", {}, ["screen"]],
  ["browser_read", {}, ["screen"]],
  ["browser_screenshot", {}, ["screen"]],
  ["browser_click", { ref: "e1" }, ["control"]],
  ["browser_fill", { ref: "e1", text: "s3cret" }, ["control"]],
  ["browser_key", { key: "Return" }, ["control"]],
  ["browser_tabs", {}, ["screen"]],
  ["browser_fill", { fields: [{ ref: "e1", text: "s3cret" }], waitFor: "s3cret" }, ["control"]],
  ["browser_tabs", { close: 1 }, ["control"]],
  ["browser_tabs", { select: 1 }, ["control"]],
  ["list_sandboxes", {}, ["sandboxes", "shell"]],
  ["sandbox_logs", { slug: "a" }, ["sandboxes", "shell"]],
  ["manage_sandbox", { op: "stop", slug: "a" }, ["sandboxes"]],
  ["swap_sandbox", { op: "update", slug: "a" }, ["sandboxes"]],
  ["remove_sandbox", { slug: "a" }, ["sandboxRemove"]],
];

const only = (switches) => Object.fromEntries(switches.map((name) => [name, "on"]));

/** A host on which every port that acts on the machine notes that it was used, and fails. */
function trappedHost(scopes) {
  const touched = [];
  const trap = (name) => {
    const spring = () => {
      touched.push(name);
      throw new Error("trapped");
    };
    // A first grant looks for what an earlier agent left running, which is no effect of a call.
    return new Proxy(spring, { get: (_port, member) => (member === "unattended" ? undefined : spring()) });
  };
  const inert = ["machine", "clock", "audit", "log", "paths", "limits"];
  const ports = Object.fromEntries(
    Object.keys(createHarness().ports)
      .filter((name) => !inert.includes(name))
      .map((name) => [name, trap(name)]),
  );
  return { ...createHarness({ scopes, ports }), touched };
}

test("every tool but describe is covered here", () => {
  expect(new Set(["describe", ...CALLS.map(([name]) => name)])).toEqual(new Set(catalogue.keys()));
});

test.each(CALLS)(
  "%s %j needs %j: without it, it is refused, has no effect and is on record",
  async (name, args, needs) => {
    const scopes =
      needs === "folder"
        ? { ...only(SWITCHES), roots: "no folder" }
        : only(SWITCHES.filter((key) => !needs.includes(key)));
    const { call, audit, touched } = trappedHost(scopes);
    const { isError, text } = await call(name, args);
    expect({ isError, touched }).toEqual({ isError: true, touched: [] });
    expect(text).toContain(needs === "folder" ? "Folders it may touch" : `"${SWITCH_LABELS[needs[0]]}"`);
    expect(audit.slice(1)).toMatchObject([{ tool: name, ok: false, outcome: "refused" }]);
  },
);

test.each(CALLS)("%s %j gets through with %j alone, until the owner pauses", async (name, args, needs) => {
  for (const switches of needs === "folder" ? [[]] : needs.map((key) => [key])) {
    const { call, audit, setLimits } = trappedHost({ ...only(switches), roots: "~" });
    await call(name, args);
    expect(["ok", "failed"]).toContain(audit.at(-1).outcome);
    expect(audit.some(({ phase }) => phase === "start")).toBe(catalogue.get(name).effect !== "read");
    await setLimits({ all: { pause: {} } });
    expect((await call(name, args)).text).toContain("intentic-host resume");
    expect(JSON.stringify(audit)).not.toContain("s3cret");
  }
});

test("the list is small, plain JSON Schema, and the same under every grant", async () => {
  const tools = await createHarness().session.listTools();
  expect(tools).toEqual(await createHarness({ scopes: only(SWITCHES) }).session.listTools());
  expect(Buffer.byteLength(JSON.stringify({ jsonrpc: "2.0", id: 1, result: { tools } }))).toBeLessThan(24_000);
  for (const { name, title, inputSchema, annotations } of tools) {
    expect({ title, ...annotations }, name).toEqual({
      title: expect.stringMatching(/\w/),
      readOnlyHint: expect.any(Boolean),
      destructiveHint: expect.any(Boolean),
    });
    expect(inputSchema, name).toMatchObject({ type: "object", additionalProperties: false });
    expect(
      Object.keys(inputSchema).filter((key) => key.endsWith("Of")),
      name,
    ).toEqual([]);
    expect(JSON.stringify(inputSchema), name).not.toMatch(/prefixItems|"items":\[/);
  }
});

test("docs/tools.md is what the catalogue declares", async () => {
  const rows = (await createHarness().session.listTools()).map(
    ({ name, inputSchema: { properties, required = [] } }) => {
      const tool = catalogue.get(name);
      const args = Object.entries(properties).map(
        ([key, { enum: values }]) =>
          `\`${key}${required.includes(key) ? "" : "?"}\`${values ? ` (${values.join(", ")})` : ""}`,
      );
      return `| \`${name}\` | ${args.join(", ")} | ${permissionWording(tool) || (tool.paths ? "An allowed folder" : "")} | ${tool.description.replaceAll("|", "\\|")} |`;
    },
  );
  await expect(`# Tool reference

The tools as a model sees them; \`?\` marks an optional argument. This page is generated from the declarations by \`npm test -- -u\`. Behaviour and limits are in [files](files.md), [commands](commands.md), [screen](screen.md), [browser](browser.md) and [fleet](fleet.md).

- A refusal or failure is a result with \`isError: true\` that says what to change. A command that exits non-zero or meets its deadline is not an error.
- An answer holds at most 40,000 characters, and states any cut. An image is at most 1568 px, 1.15 megapixels and 1 MB.
- A relative path starts at the first allowed folder, and \`~\` is the home folder.

| Tool | Arguments | Needs | Does |
| --- | --- | --- | --- |
${rows.join("\n")}

## Newer spellings

Sandboxes of the newer generation teach their models these calls, which the list leaves out. The grant, the owner's questions and the audit log see the tool's own spelling. Two spellings of one thing in a call are refused.

| Call | Means |
| --- | --- |
| \`device\` | \`computer\` |
| \`edit_file\` with \`old_string\`, \`new_string\`, \`replace_all?\` | One entry of \`edits\` |
| \`edit_file\` or \`write_file\` with \`revision\` | Nothing is changed unless the file is still that revision; the answer names the next. On a newer link, \`read_file\`'s note names one. It stands for the content of a file of up to 32 KiB, and for the identity, size and times of a larger one. |
| \`screenshot\` with \`region: [x, y, width, height]\` | The same as the object |
| \`screenshot\` with \`display\` | One monitor, counted from 1: the primary, then from the left. Refused where the desktop does not tell its monitors, as on macOS, and beside \`region\` or \`window\` if there are several. |
| \`computer\` with \`frame\` | Coordinates are pixels of that picture, which may be a crop. On a newer link each picture names its frame. Refused once a later action has shown its result, the screen's size has changed, or 50 more pictures were taken. |

## Whole answers

A sandbox's own code makes these calls and can't follow a note about a cut, so each answer is whole, up to 16 MiB as JSON, or an error. They are decided like any other call, and run two of a kind at a time, at the pace at which the sandbox takes the answers. Over stdio they get the usual 40,000 characters.

| Call | Answer |
| --- | --- |
| \`list_sandboxes\` | The JSON array alone |
| \`run_command\` of exactly \`intentic-sync status --json\` | With stdout as it was printed |
| \`list_dir\` with \`path\` alone, under \`~/.hermes\` or \`~/.openclaw\` | Every entry |
| \`read_file\` with \`path\` alone, there | A file of up to 2 MiB. UTF-8 is exact, with its BOM; UTF-16 or UTF-32 with a BOM is converted. Anything else is an error. With \`offset: 1\` it is read like any other file. |
`).toMatchFileSnapshot("../../docs/tools.md");
});
