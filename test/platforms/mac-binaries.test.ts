import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";

/** What the kernel checks as it loads a program. It shares no code with the signer. */
function signatureOf(file) {
  const commands = [];
  for (let at = 32; at < 32 + file.readUInt32LE(20); at += file.readUInt32LE(at + 4)) commands.push(file.subarray(at));
  const pointer = commands.find((command) => command.readUInt32LE(0) === 0x1d);
  const linkEdit = commands.find((command) => command.toString("latin1", 8, 18) === "__LINKEDIT");
  const start = pointer.readUInt32LE(8);
  const envelope = file.subarray(start, start + pointer.readUInt32LE(12));
  const directory = envelope.subarray(envelope.readUInt32BE(16));
  const [hashesAt, pages, codeLimit] = [16, 28, 32].map((at) => directory.readUInt32BE(at));
  const [hashBytes, hashType, , pageBits] = directory.subarray(36);
  const pageBytes = 2 ** pageBits;
  const isWrong = (page) =>
    !createHash("sha256")
      .update(file.subarray(page * pageBytes, Math.min((page + 1) * pageBytes, codeLimit)))
      .digest()
      .equals(directory.subarray(hashesAt + page * hashBytes, hashesAt + (page + 1) * hashBytes));
  return {
    magics: [envelope.readUInt32BE(0), directory.readUInt32BE(0)],
    isAdHoc: (directory.readUInt32BE(12) & 0x2) !== 0,
    isSha256: hashType === 2,
    coversAllBeforeIt: codeLimit === start && pages === Math.ceil(start / pageBytes),
    endsTheFile: start + envelope.length === file.length,
    isInLastSegment: Number(linkEdit.readBigUInt64LE(40) + linkEdit.readBigUInt64LE(48)) === file.length,
    isMapped: linkEdit.readBigUInt64LE(32) >= linkEdit.readBigUInt64LE(48),
    wrongPages: [...Array(pages).keys()].filter(isWrong),
  };
}

for (const target of ["darwin-amd64", "darwin-arm64"]) {
  const path = `release/intentic-host-${target}`;
  // CI builds both, so there a missing one fails.
  describe.skipIf(!process.env.CI && !existsSync(path))(`after npm run build:binary -- ${target}`, () => {
    test("an ad hoc signature holds the hash of every page", () => {
      const file = readFileSync(path);
      expect(signatureOf(file)).toEqual({
        magics: [0xfade0cc0, 0xfade0c02],
        isAdHoc: true,
        isSha256: true,
        coversAllBeforeIt: true,
        endsTheFile: true,
        isInLastSegment: true,
        isMapped: true,
        wrongPages: [],
      });
      file[5 * 4096] ^= 1;
      expect(signatureOf(file).wrongPages).toEqual([5]);
    });
  });
}
