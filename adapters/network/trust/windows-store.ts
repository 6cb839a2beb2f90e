import { toPem } from "./pem.js";
import { reg } from "../../system/windows-registry.js";
import type { Machine } from "../../../ports/machine.js";
import type { ProcessRunner } from "../../process/runner.js";
import { runtimeCertificatesOr } from "./runtime.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

/** This computer's, group policy's, the domain's and the user's. */
const LOCATIONS = [
  "HKLM\\SOFTWARE\\Microsoft\\SystemCertificates",
  "HKLM\\SOFTWARE\\Policies\\Microsoft\\SystemCertificates",
  "HKLM\\SOFTWARE\\Microsoft\\EnterpriseCertificates",
  "HKCU\\SOFTWARE\\Microsoft\\SystemCertificates",
];
const CERTIFICATE_PROPERTY = 32;
const HEADER_BYTES = 12;

/** A stored certificate is a list of properties, each an id, a reserved word, a length and the bytes. */
function certificateIn(blob: Buffer): string[] {
  for (let at = 0; at + HEADER_BYTES <= blob.length;) {
    const end = at + HEADER_BYTES + blob.readUInt32LE(at + 8);
    if (blob.readUInt32LE(at) === CERTIFICATE_PROPERTY) return [toPem(blob.subarray(at + HEADER_BYTES, end))];
    at = end;
  }
  return [];
}

/**
 * The trusted roots, less the distrusted. They are read from the registry, because companies often restrict
 * PowerShell.
 */
async function storeCertificates(deps: Deps): Promise<string[]> {
  const read = async (store: string): Promise<string[]> => {
    const results = await Promise.all(
      LOCATIONS.map((location) => reg(deps, "query", `${location}\\${store}\\Certificates`, "/s")),
    );
    const blobs = results.flatMap(({ stdout }) => [
      ...stdout.toString("latin1").matchAll(/^\s+Blob\s+REG_BINARY\s+([\dA-F]+)/gim),
    ]);
    return blobs.flatMap(([, hex = ""]) => certificateIn(Buffer.from(hex, "hex")));
  };
  const [roots, distrusted] = await Promise.all([read("Root"), read("Disallowed")]);
  return roots.filter((pem) => !distrusted.includes(pem));
}

export const windowsCertificates = (deps: Deps): Promise<string[]> =>
  runtimeCertificatesOr(() => storeCertificates(deps));
