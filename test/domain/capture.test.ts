import fc from "fast-check";
import { expect, test } from "vitest";
import { MarkerSearch } from "../../adapters/shell/launch/markers.js";
import { Capture, sections } from "../../domain/commands/capture.js";

const NOTE = /\[… The middle of (\d+) bytes is cut.*\]\n/;
const word = fc.string({ unit: fc.constantFrom("a", " ", "é", "€", "🙂"), minLength: 1, maxLength: 12 });
const chunkSizes = fc
  .array(fc.integer({ min: 1, max: 300_000 }), { minLength: 1, maxLength: 5 })
  .map((sizes) => [...sizes, 4099]);

function captured(text, sizes = [65_536]) {
  const capture = new Capture();
  const bytes = Buffer.from(text);
  for (let at = 0, turn = 0; at < bytes.length; turn++)
    capture.add(bytes.subarray(at, (at += sizes[turn % sizes.length])));
  return capture;
}

test("output is whole, or a true start and end in whole lines around a stated cut", () => {
  fc.assert(
    fc.property(word, fc.nat(30_000), chunkSizes, fc.integer({ min: 1000, max: 40_000 }), (unit, lines, sizes, max) => {
      const text = Array.from({ length: lines }, (_, line) => `${line}${unit}\n`).join("");
      const shown = captured(text, sizes).text(max);
      if (text.length <= max) return shown === text;
      const [head, total, tail] = shown.split(NOTE);
      expect(Number(total)).toBe(Buffer.byteLength(text));
      expect(shown.length).toBeLessThanOrEqual(max);
      expect(shown.length).toBeGreaterThan(max - 100);
      return text.startsWith(head) && head.endsWith("\n") && text.endsWith(`\n${tail}`);
    }),
    { numRuns: 100 },
  );
});

test("one endless line is cut between characters", () => {
  fc.assert(
    fc.property(
      word,
      fc.integer({ min: 41_000, max: 90_000 }),
      chunkSizes,
      fc.integer({ min: 39_000, max: 40_000 }),
      (unit, count, sizes, max) => {
        const text = unit.repeat(count);
        const shown = captured(text, sizes).text(max);
        const [head, , tail] = shown.split(NOTE);
        return (
          shown.length <= max &&
          shown.isWellFormed() &&
          tail.length > 19_000 &&
          text.startsWith(head.slice(0, -1)) &&
          text.endsWith(tail)
        );
      },
    ),
    { numRuns: 50 },
  );
});

test("two streams share the room, and neither is cut while both fit", () => {
  fc.assert(
    fc.property(fc.nat(15_000), fc.nat(15_000), (out, err) => {
      const text = sections(captured("out\n".repeat(out)), captured("err\n".repeat(err)), 40_000);
      expect(text.length).toBeLessThanOrEqual(40_000);
      expect(NOTE.test(text)).toBe((out + err) * 4 > 40_000 - 32);
    }),
  );
});

test("a marker is found wherever the chunks break, and look-alikes pass through", () => {
  const noise = fc.string({ unit: fc.constantFrom("\u001e", "\u001ema", "\u001emark!", "x") });
  fc.assert(
    fc.property(noise, fc.integer({ min: 1, max: 9 }), (before, size) => {
      const search = new MarkerSearch("mark");
      const bytes = Buffer.from(`${before}\u001emark\u001erest`);
      let seen = "";
      for (let at = 0; at < bytes.length; at += size) {
        const found = search.feed(bytes.subarray(at, at + size));
        seen += found.before.toString();
        if (found.after)
          return seen === before && found.after.toString() + bytes.subarray(at + size).toString() === "rest";
      }
      return false;
    }),
  );
});
