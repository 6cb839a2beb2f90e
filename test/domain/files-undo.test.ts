import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { changeId, FILE_HOSTS, memoryFiles } from "../support/files.js";

const name = fc.constantFrom("a", "A", "b", "d", "d/a", "d/e", "d/e/b", "new/deep/c", "link");
const content = fc.constantFrom("", "x", "one\r\nx\r\n", "é x");
const change = fc.oneof(
  fc.tuple(fc.constant("write_file"), fc.record({ path: name, content, append: fc.boolean() })),
  fc.tuple(
    fc.constant("edit_file"),
    fc.record({ path: name, edits: content.map((newText) => [{ oldText: "x", newText, replaceAll: true }]) }),
  ),
  fc.tuple(fc.constant("move_file"), fc.record({ from: name, to: name })),
  fc.tuple(fc.constant("trash_file"), fc.record({ path: name })),
);

describe.each(FILE_HOSTS)("undo: %s", (kind, start) => {
  it("restores the tree when any sequence of changes is undone in reverse", async () => {
    await fc.assert(
      fc.asyncProperty(fc.array(change, { minLength: 4, maxLength: 12 }), async (changes) => {
        const host = start();
        host.put("a", Buffer.from("\ufeffx marks", "utf16le"));
        host.put("d/a", Buffer.from("caf\xe9 x", "latin1"));
        host.makeFolder("d/e");
        host.link("link", "d/a");
        const earlier = [];
        for (const [tool, args] of changes) {
          const tree = host.tree();
          const { text } = await host.call(tool, args);
          if (/Change \w+\./.test(text)) earlier.unshift(tree);
          else expect(host.tree()).toEqual(tree);
        }
        for (const tree of earlier) {
          await host.ok("undo_change");
          expect(host.tree()).toEqual(tree);
        }
        expect([await host.error("undo_change"), host.log]).toEqual(["There is nothing to undo.", []]);
      }),
      { numRuns: kind === "real" ? 20 : 50 },
    );
  });

  it("recovers twenty files named index.js that were trashed at once, each to its origin", async () => {
    const host = start();
    const paths = Array.from({ length: 20 }, (_none, index) => `p${index}/index.js`);
    for (const path of paths) host.put(path, path);
    const before = host.tree();
    await Promise.all(paths.map((path) => host.ok("trash_file", { path })));
    expect(paths.map(host.text)).toEqual(paths.map(() => undefined));
    const listed = await host.ok("list_changes");
    for (const path of paths) expect(listed).toContain(`trash "${host.at(path)}"`);
    await Promise.all(paths.map(() => host.ok("undo_change")));
    expect(host.tree()).toEqual(before);
  });

  it("refuses once the file has changed, and says where the saved copy is", async () => {
    const host = start();
    for (const path of ["written", "moved", "trashed"]) host.put(path, "first");
    const [written, moved, trashed] = [
      await host.ok("write_file", { path: "written", content: "second" }),
      await host.ok("move_file", { from: "moved", to: "there" }),
      await host.ok("trash_file", { path: "trashed" }),
    ].map(changeId);
    for (const path of ["written", "there", "trashed"]) host.put(path, "owner's");
    for (const id of [written, trashed])
      expect(host.text(/(?:saved|item is) at "([^"]+)"/.exec(await host.error("undo_change", { id }))[1])).toBe(
        "first",
      );
    expect(await host.error("undo_change", { id: moved })).toContain("has changed since");
    expect(host.tree()).toEqual({ written: "owner's", there: "owner's", trashed: "owner's" });
  });

  it("does not follow a link that has taken a folder's place", async () => {
    const host = start();
    await host.ok("write_file", { path: "d/a", content: "same" });
    host.remove("d");
    host.put("e/a", "same");
    host.link("d", "e");
    expect(await host.error("undo_change")).toContain("leads somewhere else");
    expect(host.text("e/a")).toBe("same");
  });
});

describe("undo", () => {
  it("shows a link only its own changes, newest first", async () => {
    const host = memoryFiles();
    const other = host.connect("https://other.test", { write: "on", roots: host.folder });
    const [first, second] = [
      await host.ok("write_file", { path: "a", content: "1" }),
      await host.ok("move_file", { from: "a", to: "b" }),
    ].map(changeId);
    expect((await other.call("list_changes")).text).toBe("No changes are recorded.");
    for (const args of [{}, { id: second }])
      expect(await other.call("undo_change", args)).toMatchObject({
        isError: true,
        text: expect.not.stringContaining("work"),
      });
    await host.ok("undo_change");
    expect(await host.error("undo_change", { id: second })).toContain("already undone");
    expect((await host.ok("list_changes")).split("\n")).toEqual([
      expect.stringMatching(` undo of ${second}$`),
      expect.stringMatching(`^${second} .* move .*\\(undone\\)$`),
      expect.stringMatching(`^${first} .* create .*/a"$`),
    ]);
    expect(await host.ok("list_changes", { limit: 1 })).toContain("Raise limit");
  });

  it("leaves out changes to what is now hidden, and keeps them for later", async () => {
    const host = memoryFiles();
    for (const path of ["plain", "a.env", "secret/b", "c"]) await host.ok("write_file", { path, content: "" });
    const id = changeId(await host.ok("move_file", { from: "c", to: "secret/c" }));
    await host.setLimits({ all: { hide: ["*.env", "secret", "c"] } });
    expect(await host.ok("list_changes", { limit: 1 })).toMatch(/^\w+ \S+ create "[^"]*plain"$/);
    expect(await host.error("undo_change", { id })).not.toContain("secret");
    expect(await host.ok("undo_change")).toContain("plain");
    await host.setLimits({});
    expect(await host.ok("undo_change")).toContain(id);
    expect(host.audit.at(-1).paths.toSorted()).toEqual([host.at("c"), host.at("secret/c")]);
  });

  it("leaves out a change with any path that is now outside the folders", async () => {
    const host = memoryFiles();
    for (const path of ["out/written", "out/moved", "out/trashed", "in/x"]) host.put(path, "1");
    const ids = [
      await host.ok("write_file", { path: "out/written", content: "2" }),
      await host.ok("move_file", { from: "out/moved", to: "in/moved" }),
      await host.ok("move_file", { from: "in/x", to: "out/x" }),
      await host.ok("trash_file", { path: "out/trashed" }),
    ].map(changeId);
    const before = host.tree();
    host.grant({ write: "on", roots: host.at("in") });
    for (const id of ids) expect(await host.error("undo_change", { id })).toMatch(/^You have no change [^/]*$/);
    expect(await host.ok("list_changes")).toBe("No changes are recorded.");
    expect(await host.error("undo_change")).toBe("There is nothing to undo.");
    expect(host.tree()).toEqual(before);
  });

  it("passes over a change that was recorded but never happened", async () => {
    const host = memoryFiles();
    host.put("a", "1");
    await host.ok("write_file", { path: "a", content: "2" });
    host.put("a", "1");
    expect(await host.ok("undo_change")).toContain("already as it had been");
  });

  it.each(["win32", "darwin"])("renames by case alone on %s, and back", async (platform) => {
    const host = memoryFiles(platform);
    host.put("docs/readme.md", "x");
    await host.ok("move_file", { from: "docs/readme.md", to: "docs/README.md" });
    await host.ok("move_file", { from: "docs", to: "Docs" });
    expect(Object.keys(host.tree())).toEqual(["Docs", "Docs/README.md"]);
    await host.ok("undo_change");
    await host.ok("undo_change");
    expect(Object.keys(host.tree())).toEqual(["docs", "docs/readme.md"]);
  });
});
