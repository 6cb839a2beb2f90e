import { applyPatch } from "diff";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { CHARS_PER_STEP } from "../../domain/files/pace.js";
import { FILE_HOSTS, memoryFiles } from "../support/files.js";

const edit = (oldText, newText, replaceAll) => ({ path: "a", edits: [{ oldText, newText, replaceAll }] });
const ENCODINGS = {
  "UTF-8": (text) => Buffer.from(text),
  "UTF-8 with a BOM": (text) => Buffer.from(`\ufeff${text}`),
  "UTF-8 with a stray byte": (text) => Buffer.concat([Buffer.from(`éé${text}`), Buffer.of(0xff)]),
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "UTF-16 cut in half a character": (text) => Buffer.concat([Buffer.from(`\ufeff${text}`, "utf16le"), Buffer.of(65)]),
  "Windows-1252": (text) => Buffer.from(`\x81\x93${text.replaceAll("€", "\x80")}`, "latin1"),
};

describe.each(FILE_HOSTS)("edit_file: %s", (_name, start) => {
  it("matches LF against CRLF, stays CRLF, and answers with a short diff", async () => {
    const host = start();
    host.put("a", "a\r\nb\r\n");
    expect(await host.ok("edit_file", edit("a\nb", "a\nprivate\nb"))).toMatch(
      /^Edited .*1 replacement.*\n@@ -1,2 \+1,3 @@\n a\n\+private\n b$/,
    );
    expect(host.text("a")).toBe("a\r\nprivate\r\nb\r\n");
    expect(JSON.stringify(host.audit)).not.toContain("private");
  });

  it("lands two edits to one file at once", async () => {
    const host = start();
    host.put("a", "one two");
    const other = host.connect("https://other.test", { write: "on", roots: host.folder });
    await Promise.all([host.call("edit_file", edit("one", "1")), other.call("edit_file", edit("two", "2"))]);
    expect(host.text("a")).toBe("1 2");
  });

  it("keeps what the owner saves in the middle of an edit or an overwrite", async () => {
    const host = start();
    const { history } = host.ports;
    const record = history.record.bind(history);
    const ownerSavesOnce = (content) => {
      history.record = (change) => (host.put("a", content), (history.record = record)(change));
    };
    host.put("a", "one");
    ownerSavesOnce("one, and the owner's");
    await host.ok("edit_file", edit("one", "1"));
    expect(host.text("a")).toBe("1, and the owner's");
    ownerSavesOnce("the owner's");
    expect(await host.error("write_file", { path: "a", content: "x" })).toContain("their change was kept");
    expect(host.tree()).toEqual({ a: "the owner's" });
    expect((await host.ok("list_changes")).split("\n")).toHaveLength(1);
  });
});

describe("edit_file", () => {
  it("changes no byte outside the edit, whatever the encoding and line ends", async () => {
    const host = memoryFiles();
    const filler = fc.string({ unit: fc.constantFrom("a", " ", "é", "€", "$&", "\n") });
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...Object.entries(ENCODINGS)),
        fc.constantFrom("\n", "\r\n", "\r"),
        filler,
        filler,
        filler,
        filler,
        async ([name, bytesOf], end, before, old, replacement, after) => {
          const saved = (middle) => bytesOf(`first\n${before}<${middle}>${after}`.replaceAll("\n", end));
          host.put("a", saved(old));
          const encoding = /1252|stray/.test(name) ? name.split(" ")[0] : undefined;
          await host.ok("edit_file", { ...edit(`<${old}>`, `<${replacement}>`), encoding });
          expect(host.bytes("a")).toEqual(saved(replacement));
        },
      ),
    );
  });

  it("answers with a diff that turns the old text into the new", async () => {
    const host = memoryFiles();
    const text = fc.string({ unit: fc.constantFrom("a", "b\n", "\n"), maxLength: 30 });
    await fc.assert(
      fc.asyncProperty(fc.array(text, { minLength: 2, maxLength: 4 }), text, async (pieces, replacement) => {
        host.put("a", pieces.join("X"));
        const answer = await host.ok("edit_file", edit("X", replacement, true));
        expect(host.text("a")).toBe(pieces.join(replacement));
        expect(applyPatch(pieces.join("X"), `${answer.slice(answer.indexOf("@@"))}\n`)).toBe(host.text("a"));
      }),
    );
  });

  it.each([
    ["mixed line ends around the edit", "a\r\nb\nc\r\n", edit("a\nb\nc", "a\nB\nc"), "a\r\nB\nc\r\n"],
    ["CRLF typed for an LF file", "a\nb\n", edit("a\r\nb", "b\r\na"), "b\na\n"],
    ["accents stored apart", "cafe\u0301!", edit("café", "tea"), "tea!"],
    ["an empty file", "", edit("", "a\r\n"), "a\r\n"],
    [
      "a stray NUL",
      "one line with a \0 in it\nand another",
      edit("another", "more"),
      "one line with a \0 in it\nand more",
    ],
    ["a progress line in a log", "1%\r2%\nend\n", edit("end", "a\nb"), "1%\r2%\na\nb\n"],
  ])("handles %s", async (_name, before, args, after) => {
    const host = memoryFiles();
    host.put("a", before);
    await host.ok("edit_file", args);
    expect(host.text("a")).toBe(after);
  });

  it("applies all edits or none, and says what to fix", async () => {
    const host = memoryFiles();
    const source = "let sum = 0;\nfunction total(items) {\n\treturn items.length;\n}\nlet sum = 0;\naaa\n";
    host.put("a", source);
    host.put("zip", "PK\x03\x04\0\0\0");
    host.put("legacy", Buffer.from("caf\xe9", "latin1"));
    const error = (args) => host.error("edit_file", args);
    expect(await error(edit("function total(items) {\n    return items.length;", ""))).toMatch(
      /at line 2, which differs only in white space:\nfunction total\(items\) \{\n\treturn items.length;$/,
    );
    expect(await error(edit("return item.lenght;", ""))).toMatch(/at line 3:\n\treturn items.length;$/);
    expect(await error(edit("quux zzz", ""))).toContain("nor is anything like it");
    expect(await error(edit("let sum", "x"))).toContain("matches 2 times, at lines 1, 5");
    expect(await error(edit("aa", "x"))).toContain("matches 2 times, at line 6");
    expect(await error(edit("", "x"))).toContain("is empty");
    expect(
      await error({
        path: "a",
        edits: [
          { oldText: "total", newText: "count" },
          { oldText: "total", newText: "x" },
        ],
      }),
    ).toContain("edit 2");
    expect(await error({ ...edit("PK", "x"), path: "zip" })).toContain("binary");
    expect(await error({ ...edit("caf", "→"), path: "legacy" })).toContain("not certain");
    expect(await error({ ...edit("x", "y"), path: "legcy" })).toContain("Did you mean");
    expect(await host.ok("edit_file", { ...edit("total", "count"), dryRun: true })).toContain(
      "+function count(items) {",
    );
    expect(await host.ok("edit_file", edit("total", "total"))).toContain("unchanged");
    expect([host.text("a"), await host.ok("list_changes")]).toEqual([source, "No changes are recorded."]);
    expect(JSON.stringify(host.audit)).not.toMatch(/items|→/);
  });

  it.each(["\r\n", "😀"])("keeps %j whole where a long text is cut into slices", async (pair) => {
    const host = memoryFiles();
    const start = "x".repeat(CHARS_PER_STEP - 1);
    host.put("a", `${start}${pair}old`);
    await host.ok("edit_file", edit(`x${pair}old`, `x${pair}new`));
    expect(host.text("a")).toBe(`${start}${pair}new`);
  });

  it("lets other calls and a cancel in while it works on a large file", async () => {
    const host = memoryFiles();
    const content = `${"line\r\n".repeat(100_000)}last`;
    host.put("a", content);
    // On this clock every step takes long, and a pause lasts until the cancel.
    let [elapsed, paused] = [0, false];
    host.clock.elapsed = () => (elapsed += 5);
    host.clock.after = (ms) => ((paused ||= ms === 0), () => {});
    const cancel = new AbortController();
    const answer = host.call("edit_file", edit("last", "first"), cancel.signal);
    await expect.poll(() => paused).toBe(true);
    expect(await host.ok("read_file", { path: "a", tail: 1 })).toBe("last");
    cancel.abort();
    expect((await answer).text).toContain("cancelled");
    expect(host.text("a")).toBe(content);
  });

  it("writes nothing for edits that cancel out", async () => {
    const host = memoryFiles();
    host.put("a", "a\r\nb\nc");
    expect(
      await host.ok("edit_file", {
        path: "a",
        edits: [
          { oldText: "a\nb", newText: "x" },
          { oldText: "x", newText: "a\nb" },
        ],
      }),
    ).toContain("unchanged");
    expect(host.text("a")).toBe("a\r\nb\nc");
  });

  it("keeps the answer short for a large file, a long line and many replacements", async () => {
    const host = memoryFiles();
    host.put("a", `${"line\n".repeat(30_000)}${"x".repeat(50_000)}needle${"y".repeat(50_000)}\n`);
    const answer = await host.ok("edit_file", edit("needle", "thread"));
    expect(answer).toMatch(/@@ -29999,3 \+29999,3 @@[^]*xneedley[^]*xthready/);
    expect(answer.length).toBeLessThan(1000);
    expect(await host.ok("edit_file", edit("line", "row", true))).toMatch(/30000 replacements[^]*too large to show/);
  });
});
