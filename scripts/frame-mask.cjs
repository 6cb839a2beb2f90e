// Stands in for the native `bufferutil`. Without it `ws` masks a byte at a time, a fifth of a download's work.

function unmask(bytes, key) {
  const head = Math.min(bytes.length, -bytes.byteOffset & 3);
  const count = (bytes.length - head) >>> 2;
  if (count > 0) {
    const words = new Int32Array(bytes.buffer, bytes.byteOffset + head, count);
    const word = new Int32Array(Uint8Array.from([0, 1, 2, 3], (at) => key[(head + at) & 3]).buffer)[0];
    for (let at = 0; at < count; at++) words[at] ^= word;
  }
  for (let at = 0; at < head; at++) bytes[at] ^= key[at];
  for (let at = head + count * 4; at < bytes.length; at++) bytes[at] ^= key[at & 3];
}

function mask(source, key, output, offset, length) {
  output.set(source.subarray(0, length), offset);
  unmask(output.subarray(offset, offset + length), key);
}

module.exports = { mask, unmask };
