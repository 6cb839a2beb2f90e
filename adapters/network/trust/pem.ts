const DER_SEQUENCE = Buffer.from([0x30, 0x82]);

export function toPem(der: Buffer): string {
  return (
    `-----BEGIN CERTIFICATE-----\n${der.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ` + `CERTIFICATE-----\n`
  );
}

/** The certificates in a file as people export them: PEM in UTF-8 or UTF-16 with any line ends, or one in DER. */
export function certificatesIn(bytes: Buffer): string[] {
  if (bytes.subarray(0, 2).equals(DER_SEQUENCE)) return [toPem(bytes)];
  const blocks = bytes
    .toString("latin1")
    .replaceAll("\0", "")
    .matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g);
  return [...blocks].map(([, base64 = ""]) => toPem(Buffer.from(base64, "base64")));
}
