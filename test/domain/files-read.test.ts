import fc from "fast-check";
import { PNG } from "pngjs";
import { describe, expect, it } from "vitest";
import { FILE_HOSTS, memoryFiles } from "../support/files.js";

const TEXT = "café €5\nsecond\n";
const utf16be = (text) => Buffer.from(text, "utf16le").swap16();
const parts = async (host, tool, args) => (await host.call(tool, args)).content.map((part) => part.text);
const names = (json) => JSON.parse(json).map(({ name }) => name);

describe.each(FILE_HOSTS)("reading: %s", (_name, start) => {
  it.each([
    ["UTF-8", Buffer.from(TEXT)],
    ["UTF-8 with a BOM", Buffer.from(`\ufeff${TEXT}`)],
    ["UTF-16LE with a BOM", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
    ["UTF-16BE with a BOM", utf16be(`\ufeff${TEXT}`)],
    ["UTF-16LE without a BOM", Buffer.from(TEXT, "utf16le")],
    ["Windows-1252", Buffer.from("caf\xe9 \x805\nsecond\n", "latin1")],
  ])("reads %s whole, by range and by tail", async (_charset, bytes) => {
    const host = start();
    host.put("a.txt", bytes);
    const read = async (range) => (await parts(host, "read_file", { path: "a.txt", ...range }))[0];
    expect([
      await read({}),
      await read({ limit: 1 }),
      await read({ offset: 2 }),
      await read({ tail: 1 }),
      await read({ tail: 9 }),
    ]).toEqual([TEXT, "café €5\n", "second\n", "second\n", TEXT]);
  });

  it("says that a zip is binary, and carries it in and out as base64 pieces", async () => {
    const host = start();
    const zip = Buffer.concat([
      Buffer.from("PK\x03\x04\x14\0\0\0"),
      Buffer.alloc(70_000).map((_zero, index) => index * 7),
    ]);
    host.put("a.zip", zip);
    expect(await host.error("read_file", { path: "a.zip" })).toMatch(/binary file of 70008 bytes.*encoding "base64"/);
    for (let offset = 0; !Number.isNaN(offset);) {
      const [content, note] = await parts(host, "read_file", { path: "a.zip", encoding: "base64", offset });
      await host.ok("write_file", { path: "b.zip", content, encoding: "base64", append: true });
      offset = Number(/offset (\d+)/.exec(note)?.[1]);
    }
    expect(host.bytes("b.zip").equals(zip)).toBe(true);
  });

  it("sends an image as an image, by its bytes and not its name, scaled if it is too large", async () => {
    const host = start();
    const small = PNG.sync.write(new PNG({ width: 4, height: 2 }));
    host.put("small.txt", small);
    host.put("wide.png", PNG.sync.write(new PNG({ width: 3136, height: 20 })));
    host.put("text.png", "GIF89a is a format");
    host.put("torn.png", small.subarray(0, 12));
    expect((await host.call("read_file", { path: "small.txt" })).content[0]).toEqual({
      type: "image",
      mimeType: "image/png",
      data: small.toString("base64"),
    });
    const wide = await host.call("read_file", { path: "wide.png" });
    expect([PNG.sync.read(Buffer.from(wide.content[0].data, "base64")).width, wide.text]).toEqual([
      1568,
      expect.stringMatching(/reduced.*1568×10/),
    ]);
    expect(await host.ok("read_file", { path: "text.png" })).toBe("GIF89a is a format");
    expect(await host.error("read_file", { path: "torn.png" })).toContain("damaged");
  });

  it("suggests a near miss, but never a hidden one", async () => {
    const host = start();
    for (const name of ["src/index.ts", "Résumé 1.md", "secret.env"]) host.put(name, "x");
    await host.setLimits({ all: { hide: ["*.env"] } });
    for (const path of ["src/index.js", "scr/index.ts", "src/indx.ts", "src/index"])
      expect(await host.error("read_file", { path })).toContain(`Did you mean "${host.at("src/index.ts")}"?`);
    expect(await host.error("trash_file", { path: "Resume\u202f1.md" })).toContain("Résumé 1.md");
    expect(await host.error("read_file", { path: "secret.en" })).toMatch(/does not exist\. Look for it/);
  });

  it("lists level by level, in pages, without hidden names or following links", async () => {
    const host = start();
    for (const name of ["a/deep/x", "a/k.env", "z.txt", "../outside/secret"]) host.put(name, "123");
    host.link("out", "../outside");
    await host.setLimits({ all: { hide: ["*.env"] } });
    expect(JSON.parse(await host.ok("list_dir", { path: "." }))).toMatchObject([
      { name: "a", kind: "directory" },
      { name: "out", kind: "other" },
      { name: "z.txt", kind: "file", size: 3, modified: expect.stringMatching(/^\d{4}-.*Z$/) },
    ]);
    expect(names(await host.ok("list_dir", { path: ".", depth: 9 }))).toEqual([
      "a",
      "out",
      "z.txt",
      "a/deep",
      "a/deep/x",
    ]);
    const [page, note] = await parts(host, "list_dir", { path: ".", depth: 9, offset: 2, limit: 2 });
    expect([names(page), note]).toEqual([["z.txt", "a/deep"], expect.stringContaining("offset 4")]);
    expect(await host.error("list_dir", { path: "out" })).toContain("outside the allowed folders");
    expect(await host.error("list_dir", { path: "z.txt" })).toContain("Use read_file");
  });
});

describe("read_file", () => {
  it("returns exactly the lines asked for, whatever the encoding and line ends", async () => {
    const host = memoryFiles();
    // U+010A and U+0A05 hold a line feed's byte in UTF-16.
    const line = fc.string({ unit: fc.constantFrom("a", " ", "é", "😀", "\u010a", "\u0a05"), minLength: 1 });
    const encoding = fc.constantFrom(
      (text) => Buffer.from(text),
      (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
      (text) => utf16be(`\ufeff${text}`),
    );
    const small = fc.integer({ min: 1, max: 8 });
    await fc.assert(
      fc.asyncProperty(
        fc.array(line, { minLength: 1 }),
        fc.constantFrom("\n", "\r\n", "\r"),
        fc.boolean(),
        encoding,
        small,
        small,
        async (bare, end, finalEnd, encode, offset, limit) => {
          const lines = bare.map((text, index) => (finalEnd || index < bare.length - 1 ? text + end : text));
          host.put("a", encode(lines.join("")));
          const [data, note] = await parts(host, "read_file", { path: "a", offset, limit });
          expect(data).toBe(lines.slice(offset - 1, offset - 1 + limit).join(""));
          if (offset > lines.length) expect(note).toContain(`only ${lines.length} line`);
          expect((await parts(host, "read_file", { path: "a", tail: limit }))[0]).toBe(lines.slice(-limit).join(""));
        },
      ),
    );
  });

  it("pages through a long file with nothing lost or repeated", async () => {
    const host = memoryFiles();
    const whole = Array.from({ length: 90_000 }, (_none, index) => `€€ line ${index}\n`).join("");
    host.put("a", whole);
    let read = "";
    for (let offset = 1; offset;) {
      const [data, note] = await parts(host, "read_file", { path: "a", offset });
      read += data;
      offset = Number(/Continue with offset (\d+)/.exec(note)?.[1]);
    }
    expect(read === whole).toBe(true);
    const [tail, note] = await parts(host, "read_file", { path: "a", tail: 50_000 });
    expect([whole.endsWith(`\n${tail}`), note]).toEqual([true, expect.stringContaining("Only the last")]);
  });

  it.each([["a tar", `notes.txt${"\0".repeat(91)}0000644`]])("takes %s for binary", async (_kind, start) => {
    const host = memoryFiles();
    host.put("a", Buffer.from(start, "latin1"));
    expect(await host.error("read_file", { path: "a" })).toContain("binary");
  });

  it("cuts one huge line between characters and says how to go on", async () => {
    const host = memoryFiles();
    host.put("a", `x${"😀".repeat(100_000)}`);
    for (const range of [{}, { tail: 1 }])
      expect(await parts(host, "read_file", { path: "a", ...range })).toEqual([
        expect.stringMatching(/^x?😀+$/u),
        expect.stringContaining("base64"),
      ]);
  });

  it("reads UTF-8 with a stray byte as UTF-8, an empty file as empty, and refuses tail with a range", async () => {
    const host = memoryFiles();
    host.put("stray", Buffer.concat([Buffer.from("é€"), Buffer.of(0xff)]));
    host.put("empty", "");
    expect(await parts(host, "read_file", { path: "stray" })).toEqual([
      "é€\ufffd",
      expect.stringContaining("encoding"),
    ]);
    expect(await parts(host, "read_file", { path: "empty" })).toEqual(["", "The file is empty."]);
    expect(await host.error("read_file", { path: "stray", tail: 1, offset: 0 })).toContain("Give tail alone");
  });
});
