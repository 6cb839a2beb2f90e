import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MAX_LINE_CHARS, PlainLines } from "../../domain/flows/plain-lines.js";
import { MAX_KEPT_CHARS, MAX_KEPT_LINES, Transcript } from "../../domain/flows/transcript.js";
import { collect } from "../support/fleet.js";

function parse(...chunks) {
  const lines = [];
  const parser = new PlainLines((line) => lines.push(line));
  for (const chunk of chunks) parser.write(Buffer.from(chunk));
  parser.end();
  return lines;
}

function cutUp(bytes, cuts) {
  const points = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return points.slice(1).map((end, index) => bytes.subarray(points[index], end));
}

describe("plain lines", () => {
  it.each([
    ["half a line", ["Pull", "ing\nDo", "ne"], ["Pulling", "Done"]],
    ["colours", ["\x1b[1;3", "2mok\x1b[0m\n\x1b[0m"], ["ok"]],
    ["CRLF", ["a\r", "\nb\r\r\n"], ["a", "b"]],
    ["a redrawn line", ["10%\r50%\r\x1b[2K100%\r\x1b[K\n"], ["100%"]],
    ["a line redrawn by moving the cursor", ["10%\x1b[1G\x1b[K100%\n"], ["100%"]],
    ["links and titles", ["\x1b]0;title\x07\x1b]8;;https://a.test\x1b\\docs\x1b]8;;\x1b\\\n"], ["docs"]],
    ["an escape that never ends", ["a\x1b]0;title\nb\n"], ["a", "b"]],
    ["blank lines and indentation", ["a\n\n\t b\n"], ["a", "", "\t b"]],
    ["a BOM and invalid bytes", [[0xef, 0xbb, 0xbf, 0x61, 0xff, 0xe2]], ["a\ufffd\ufffd"]],
    [
      "an endless line",
      ["x".repeat(MAX_LINE_CHARS), "yyy\nnext"],
      [`${"x".repeat(MAX_LINE_CHARS)} [3 more characters were cut]`, "next"],
    ],
  ])("%s", (_name, chunks, lines) => expect(parse(...chunks)).toEqual(lines));

  const cuts = fc.array(fc.nat());

  it("gives the same plain lines however any bytes are cut up", () => {
    const token = fc.oneof(
      fc
        .constantFrom("\x1b", "[", "]", "1;2", "m", "G", "\x07", "\r", "\n", "€", "😀", "\u009b", "\u202e")
        .map((text) => Buffer.from(text)),
      fc.uint8Array({ maxLength: 4 }),
    );
    fc.assert(
      fc.property(fc.array(token, { maxLength: 60, size: "max" }), cuts, (tokens, at) => {
        const bytes = Buffer.concat(tokens);
        expect(parse(...cutUp(bytes, at))).toEqual(parse(bytes));
        expect(parse(bytes).join("")).not.toMatch(/[\0-\x08\n-\x1f\x7f-\x9f\u202e]/);
      }),
    );
  });

  it("recovers any text from under its decoration", () => {
    const text = fc.stringMatching(/^[a-z€[\];0-9 ]{0,20}[a-z%]$/);
    const line = fc.tuple(
      fc.constantFrom("", "\x1b[31m", "old\r", "old\r\x1b[2K", "\x1b(B"),
      text,
      fc.constantFrom("\n", "\r\n", "\x1b[0m\n"),
    );
    fc.assert(
      fc.property(fc.array(line), cuts, (lines, at) => {
        expect(parse(...cutUp(Buffer.from(lines.flat().join("")), at))).toEqual(lines.map(([, plain]) => plain));
      }),
    );
  });
});

describe("a transcript", () => {
  it.each([
    ["lines", MAX_KEPT_LINES, "x"],
    ["characters", MAX_KEPT_CHARS / 1000, "x".repeat(1000)],
  ])("tells a reader how many it missed past the bound on %s", async (_name, kept, line) => {
    const transcript = new Transcript();
    for (let count = 0; count < kept + 7; count++) transcript.add(line);
    transcript.close();
    const read = await collect(transcript.read());
    expect([read[0], read.length]).toEqual(["[7 lines were skipped: this watcher was too far behind]", kept + 1]);
  });
});
