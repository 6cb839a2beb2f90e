import { describe, expect, test } from "vitest";
import { FileFailure } from "../../ports/fs.js";
import { changeId, FILE_HOSTS, memoryFiles } from "../support/files.js";

const movesOf = (...pairs) => ({ moves: pairs.map((pair) => pair.split(">")).map(([from, to]) => ({ from, to })) });
const undoId = (answer) => /This undo is change (\w+)/.exec(answer)[1];

describe.each(FILE_HOSTS)("%s", (kind, create) => {
  function filled() {
    const host = create();
    for (const name of ["a", "b", "c", "dir/x", "dir/sub/y"]) host.put(name, name);
    return host;
  }

  test.each([
    [
      "move_file",
      movesOf("a>b", "b>new/deep/b", "dir>new/dir", "c>c"),
      { b: "a", "new/deep/b": "b", "new/dir/x": "dir/x" },
    ],
    ["copy_file", { from: "dir", to: "new/copy" }, { "dir/x": "dir/x", "new/copy/sub/y": "dir/sub/y" }],
    ["copy_file", { from: "a", to: "d" }, { a: "a", d: "a" }],
    ["make_dir", { path: "new/deep/" }, { "new/deep": "(folder)" }],
  ])("%s %j is one change to list, undo and make again", async (tool, args, expected) => {
    const { ok, tree } = filled();
    const before = tree();
    const id = changeId(await ok(tool, args));
    const after = tree();
    expect(after).toMatchObject(expected);
    expect(await ok("list_changes", {})).toMatch(new RegExp(`^${id} [^\\n]+$`));
    const undone = await ok("undo_change", {});
    expect(tree()).toEqual(before);
    await ok("undo_change", { id: undoId(undone) });
    expect(tree()).toEqual(after);
  });

  test("a bad list of moves or a bad copy changes nothing, and says why", async () => {
    const { error, ok, tree } = filled();
    const before = tree();
    for (const [tool, args, why] of [
      [
        "move_file",
        movesOf("a>n/a", "gone>n/g", "b>c"),
        /Nothing was moved.*gone" does not exist[^]*c" already exists/,
      ],
      ["move_file", movesOf("a>n/a", "a>n/b"), /is moved twice/],
      ["move_file", movesOf("a>n/a", "b>n/a"), /new path of two moves/],
      ["move_file", movesOf("c>n/c", "a>b", "b>a"), /part of a swap/],
      ["move_file", movesOf("dir>n", "dir/x>x"), /is inside/],
      ["move_file", movesOf("a>n", "b>n/b"), /is inside/],
      ["move_file", movesOf("a>n/a", "b>c/b"), /is a file, not a folder|Refused/],
      ["move_file", movesOf("a>n/a", "b>../out"), /Refused/],
      ["move_file", { from: "a", to: "n", ...movesOf("b>m") }, /either from and to, or moves/],
      ["move_file", { moves: [] }, /either from and to, or moves/],
      ["copy_file", { from: "a", to: "b" }, /never overwritten/],
      ["copy_file", { from: "a", to: "dir" }, /whole new path/],
      ["copy_file", { from: "dir", to: "dir/sub/again" }, /into itself/],
      ["copy_file", { from: "gone", to: "n/g" }, /does not exist/],
      ["copy_file", { from: "a", to: "../out" }, /Refused/],
      ["make_dir", { path: "a" }, /not a folder/],
    ])
      expect(await error(tool, args)).toMatch(why);
    expect(await ok("make_dir", { path: "dir" })).toContain("Nothing was changed");
    expect([tree(), await ok("list_changes", {})]).toEqual([before, "No changes are recorded."]);
  });

  test("an undo of moves names what someone else changed, and can leave just that", async () => {
    const { ok, error, put, tree } = filled();
    const before = tree();
    const id = changeId(await ok("move_file", movesOf("a>n/a", "b>n/b")));
    put("n/a", "edited");
    expect(await error("undo_change", {})).toMatch(/Nothing was undone.*n.+a"/);
    await ok("undo_change", { skipChanged: true });
    expect(tree()).toMatchObject({ "n/a": "edited", b: "b" });
    put("n/a", "a");
    await ok("undo_change", { id });
    expect(tree()).toEqual(before);
  });

  // The memory disk has no inspector, by which the gate tells a git folder.
  test.runIf(kind === "real")("moves can't together make a git folder", async () => {
    const { error, ok, tree } = filled();
    const before = tree();
    expect(await error("move_file", movesOf("a>r/config", "b>r/HEAD", "c>r/objects/c", "dir>r/refs"))).toMatch(
      /^Refused.*git.*Nothing was moved/i,
    );
    expect([tree(), await ok("list_changes", {})]).toEqual([before, "No changes are recorded."]);
  });

  test.runIf(kind === "real").each([
    ["move_file", movesOf("half/HEAD>r/HEAD", "half/refs>r/refs")],
    ["copy_file", { from: "half", to: "r" }],
  ])("nor can making a %s again", async (tool, args) => {
    const { error, ok, put, tree } = filled();
    for (const name of ["half/HEAD", "half/refs/r"]) put(name, "");
    await ok(tool, args);
    const id = undoId(await ok("undo_change", {}));
    put("r/objects/o", "");
    const before = tree();
    expect(await error("undo_change", { id })).toMatch(/^Refused.*git/i);
    expect(tree()).toEqual(before);
  });

  test("a copy leaves out what is hidden or would run code", async () => {
    const { ok, put, tree, setLimits } = filled();
    for (const name of [".env", ".git/config", ".husky/pre-commit", "bare/HEAD", "bare/objects/o", "bare/refs/r"])
      put(`dir/${name}`, "");
    await setLimits({ all: { hide: [".env"] } });
    const answer = await ok("copy_file", { from: "dir", to: "copy" });
    expect(
      Object.keys(tree())
        .filter((name) => name.startsWith("copy/"))
        .sort(),
    ).toEqual(["copy/sub", "copy/sub/y", "copy/x"]);
    expect(answer).toMatch(/Left out 1 hidden[^]*\.git".*\.husky".*bare"/);
    expect(answer).not.toContain(".env");
  });
});

test.each([
  [true, /broke\. Nothing was moved/, { a: "a", b: "b", c: "c" }],
  [false, /Stopped after 2 of 3 moves/, { n: "(folder)", "n/a": "a", "n/b": "b", c: "c" }],
])(
  "when a move fails and the way back is open (%s), the answer and the record are true",
  async (isOpen, said, left) => {
    const { ports, put, error, call, tree } = memoryFiles();
    for (const name of ["a", "b", "c"]) put(name, name);
    const { move } = ports.fs;
    const broken = () => Promise.reject(new FileFailure("other", "It broke."));
    ports.fs.move = (from, ...rest) => (from.path.endsWith("c") ? broken() : move(from, ...rest));
    if (!isOpen) ports.fs.moveBack = broken;
    expect(await error("move_file", movesOf("a>n/a", "b>n/b", "c>n/c"))).toMatch(said);
    expect(tree()).toEqual(left);
    expect((await call("undo_change", {})).isError === true).toBe(isOpen);
    expect(tree()).toEqual({ a: "a", b: "b", c: "c" });
  },
);
