import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withBulk, withoutBulk } from "../../adapters/protocol/bulk.js";
import { mask, unmask } from "../../scripts/frame-mask.cjs";

const base64 = (size) => randomBytes(size).toString("base64");

test("a message is the same JSON with its base64 set aside, whatever else looks like base64", () => {
  const spoiled = ['"', "\\", "\n", "\0", "=", "é", '""""'].flatMap((odd) =>
    [60_000, 60_001, 60_002].flatMap((size) =>
      [0, 500, 79_998, 80_002].map((at) => {
        const text = base64(size);
        return text.slice(0, at) + odd + text.slice(at + odd.length);
      }),
    ),
  );
  for (const text of spoiled) {
    const message = { id: crypto.randomUUID(), result: { content: [{ text }, { text: base64(60_001) }, "é"] } };
    const light = JSON.stringify(withoutBulk(message));
    expect(light).not.toContain(message.result.content[1]["text"]);
    expect(String(withBulk(light)) === JSON.stringify(message)).toBe(true);
  }
});

test("masking by words gives what masking by bytes does, at every alignment", () => {
  const key = fc.uint8Array({ minLength: 4, maxLength: 4 });
  const property = fc.property(fc.uint8Array({ maxLength: 40 }), key, fc.nat(7), (source, bytes, offset) => {
    const output = new Uint8Array(offset + source.length);
    mask(source, bytes, output, offset, source.length);
    expect(output.subarray(offset)).toEqual(source.map((byte, at) => byte ^ bytes[at & 3]));
    unmask(output.subarray(offset), bytes);
    expect(output.subarray(offset)).toEqual(source);
  });
  fc.assert(property, { seed: 1 });
});
