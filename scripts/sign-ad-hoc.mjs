// The layouts are those of Apple's <mach-o/loader.h> (little-endian) and xnu's cs_blobs.h (big-endian).
import { createHash } from "node:crypto";

const LC_SEGMENT_64 = 0x19;
const LC_CODE_SIGNATURE = 0x1d;
const PAGE_BITS = 12;
const SHA256_BYTES = 32;
const ENVELOPE_BYTES = 20;
const DIRECTORY_BYTES = 88;
const SEGMENT_ALIGNMENT = 0x4000;

/** Where each segment's load command starts, by its name, and the signature's. */
function loadCommands(program) {
  const found = {};
  for (let left = program.readUInt32LE(16), at = 32; left > 0; left--, at += program.readUInt32LE(at + 4)) {
    const kind = program.readUInt32LE(at);
    if (kind === LC_SEGMENT_64) found[program.toString("latin1", at + 8, at + 24).replaceAll("\0", "")] = at;
    if (kind === LC_CODE_SIGNATURE) found.signature = at;
  }
  return found;
}

const words = (...values) => Buffer.from(Uint32Array.from(values).buffer).swap32();

/**
 * Replaces a 64-bit Mach-O program's signature, which ends its file, with an ad hoc one: the hash of each page, and
 * no certificate. Apple's `codesign` would do, but runs only on a Mac.
 */
export function signAdHoc(program, identifier) {
  const { __TEXT: text, __LINKEDIT: linkEdit, signature } = loadCommands(program);
  const code = Buffer.from(program.subarray(0, program.readUInt32LE(signature + 8)));
  const pages = Math.ceil(code.length / 2 ** PAGE_BITS);
  const name = Buffer.from(`${identifier}\0`);
  const hashesAt = DIRECTORY_BYTES + name.length;
  const directoryBytes = hashesAt + pages * SHA256_BYTES;
  const signatureBytes = ENVELOPE_BYTES + directoryBytes;

  // The load commands lie in the first page, so they get their new sizes before it is hashed.
  const linkEditBytes = code.length + signatureBytes - Number(code.readBigUInt64LE(linkEdit + 40));
  code.writeUInt32LE(signatureBytes, signature + 12);
  code.writeBigUInt64LE(BigInt(Math.ceil(linkEditBytes / SEGMENT_ALIGNMENT) * SEGMENT_ALIGNMENT), linkEdit + 32);
  code.writeBigUInt64LE(BigInt(linkEditBytes), linkEdit + 48);

  const envelope = { magic: 0xfade0cc0, length: signatureBytes, blobs: 1, directorySlot: 0, at: ENVELOPE_BYTES };
  const directory = {
    magic: 0xfade0c02,
    length: directoryBytes,
    version: 0x20400,
    adHocFlag: 0x2,
    hashesAt,
    nameAt: DIRECTORY_BYTES,
    specialSlots: 0,
    pages,
    codeLimit: code.length,
    // One byte each: the hash's size, its type (2 is SHA-256), the platform and the page size.
    hashing: (SHA256_BYTES << 24) | (2 << 16) | PAGE_BITS,
    unused: [0, 0, 0, 0, 0, 0],
    textStart: [0, code.readUInt32LE(text + 40)],
    textBytes: [0, code.readUInt32LE(text + 48)],
    mainBinaryFlag: [0, 1],
  };
  const hashes = Array.from({ length: pages }, (_, page) =>
    createHash("sha256")
      .update(code.subarray(page << PAGE_BITS, (page + 1) << PAGE_BITS))
      .digest(),
  );
  return Buffer.concat([code, words(...[envelope, directory].flatMap(Object.values).flat()), name, ...hashes]);
}
