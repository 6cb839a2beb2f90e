import { describe, expect, it } from "vitest";
import { MINT } from "../../ports/mint.js";
import { PathPermit } from "../../ports/permit.js";
import { FILE_HOSTS } from "../support/files.js";

const bytes = (text) => [Buffer.from(text)];

async function all(items, pick = (item) => item) {
  const found = [];
  for await (const item of items) found.push(await pick(item));
  return found;
}

describe.each(FILE_HOSTS)("FsPort and HistoryPort: %s", (_name, start) => {
  function setUp() {
    const host = start();
    const permit = (name) =>
      new PathPermit(MINT, "link", {
        path: host.at(name),
        access: "write",
        reveals: (path) => !path.includes("hidden"),
        confinement: undefined,
      });
    const stamp = async (name) => {
      const file = await host.ports.fs.open(permit(name));
      file.close();
      return file.stamp;
    };
    return { host, permit, stamp, fs: host.ports.fs, history: host.ports.history };
  }

  it("reads any range, and less at the end", async () => {
    const { host, fs, permit } = setUp();
    host.put("a", "0123456789");
    const file = await fs.open(permit("a"));
    expect([
      file.size,
      String(await file.read(2, 3)),
      String(await file.read(8, 5)),
      String(await file.read(0, 0)),
    ]).toEqual([10, "234", "89", ""]);
    file.close();
    await expect(fs.open(permit("b"))).rejects.toMatchObject({ fault: "missing" });
    await expect(fs.open(permit("."))).rejects.toThrow("is a folder");
  });

  it("lists in order what the permit reveals", async () => {
    const { host, fs, permit } = setUp();
    for (const name of ["b", "a/x", "hidden/x"]) host.put(name, "123");
    host.link("c", "a");
    expect(await all(fs.list(permit("."), host.folder), ({ name, kind }) => `${name} ${kind}`)).toEqual([
      "a directory",
      "b file",
      "c other",
    ]);
    expect(await all(fs.list(permit("."), host.at("a")), (entry) => entry.details())).toMatchObject([{ size: 3 }]);
    await expect(all(fs.list(permit("."), host.at("hidden")))).rejects.toThrow("denies");
    await expect(all(fs.list(permit("."), host.at("b")))).rejects.toThrow("not a folder");
  });

  it("writes only over the version that was seen", async () => {
    const { host, fs, permit, stamp } = setUp();
    await fs.write(permit("d/e/a"), bytes("one"), { replacing: undefined });
    await expect(fs.write(permit("d/e/a"), bytes("x"), { replacing: undefined })).rejects.toMatchObject({
      fault: "changed",
    });
    await fs.write(permit("d/e/a"), bytes("two"), { replacing: await stamp("d/e/a") });
    const seen = await stamp("d/e/a");
    await expect(
      fs.write(permit("d/e/a"), bytes("x"), {
        replacing: seen,
        beforeCommit: async () => host.put("d/e/a", "the owner's"),
      }),
    ).rejects.toMatchObject({ fault: "changed" });
    await expect(fs.discard(permit("d/e/a"), seen)).rejects.toMatchObject({ fault: "changed" });
    expect(host.tree()).toEqual({ d: "(folder)", "d/e": "(folder)", "d/e/a": "the owner's" });
  });

  it("leaves the old file and nothing else when the content breaks off", async () => {
    const { host, fs, permit, stamp } = setUp();
    host.put("a", "old");
    function* broken() {
      yield Buffer.from("half");
      throw new Error("broke off");
    }
    await expect(fs.write(permit("a"), broken(), { replacing: await stamp("a") })).rejects.toThrow("broke off");
    expect(host.tree()).toEqual({ a: "old" });
  });

  it("gives one fingerprint to what was written, read and saved", async () => {
    const { fs, history, permit } = setUp();
    const abc = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let written;
    await fs.write(permit("a"), bytes("abc"), {
      replacing: undefined,
      beforeCommit: async (fingerprint) => void (written = fingerprint),
    });
    const id = await history.newId();
    expect([written, await fs.fingerprint(permit("a"), 3), await history.save(id, "before", bytes("abc"))]).toEqual([
      abc,
      abc,
      abc,
    ]);
    expect(Buffer.concat(await all(history.saved(id))).toString()).toBe("abc");
    expect([
      await fs.fingerprint(permit("a"), 2),
      await fs.fingerprint(permit("."), 0),
      await fs.fingerprint(permit("x/y"), 0),
    ]).toEqual(["size:3", "folder", undefined]);
  });

  it("moves, trashes and restores without replacing anything", async () => {
    const { host, fs, history, permit } = setUp();
    host.put("a", "A");
    host.put("b", "B");
    await expect(fs.move(permit("a"), permit("b"))).rejects.toMatchObject({ fault: "exists" });
    await fs.move(permit("a"), permit("d/a"));
    const id = await history.newId();
    await fs.trash(permit("b"), id);
    host.put("b", "new");
    await expect(fs.restore(permit("b"), id)).rejects.toMatchObject({ fault: "exists" });
    host.remove("b");
    await fs.restore(permit("b"), id);
    expect(host.tree()).toEqual({ b: "B", d: "(folder)", "d/a": "A" });
  });

  it("does nothing through a folder that became a link after the permit was made", async () => {
    const { host, fs, history, permit } = setUp();
    host.put("../outside/secret", "secret");
    host.put("mine", "mine");
    host.link("d", "../outside");
    const id = await history.newId();
    for (const attempt of [
      () => fs.open(permit("d/secret")),
      () => all(fs.list(permit("d"), host.at("d"))),
      () => fs.fingerprint(permit("d/secret"), 100),
      () => fs.write(permit("d/new"), bytes("x"), { replacing: undefined }),
      () => fs.write(permit("d/sub/new"), bytes("x"), { replacing: undefined }),
      () => fs.move(permit("d/secret"), permit("taken")),
      () => fs.move(permit("mine"), permit("d/new")),
      () => fs.trash(permit("d/secret"), id),
    ]) {
      await expect(attempt()).rejects.toThrow("replaced by a link");
    }
    expect(["secret", "new", "sub/new"].map((name) => host.text(`../outside/${name}`))).toEqual([
      "secret",
      undefined,
      undefined,
    ]);
  });

  it("keeps changes newest first, and a trash record for as long as its item", async () => {
    const { host, fs, history, permit } = setUp();
    host.put("a", "A");
    const changes = [];
    for (const kind of ["create", "trash", "edit"])
      changes.unshift({
        id: await history.newId(),
        at: new Date().toISOString(),
        link: "link",
        kind,
        path: host.at("a"),
      });
    for (const change of changes) await history.record(change);
    await fs.trash(permit("a"), changes[1].id);
    expect(await all(history.newestFirst())).toEqual(changes);
    for (const { id } of changes) await history.forget(id);
    expect(await all(history.newestFirst())).toEqual([changes[1]]);
    expect(host.text(history.locate(changes[1]))).toBe("A");
    expect(await history.find("../config")).toBeUndefined();
  });
});
