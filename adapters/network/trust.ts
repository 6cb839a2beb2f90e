import { X509Certificate } from "node:crypto";
import tls, { type SecureContext } from "node:tls";
import { codeOf, messageOf } from "../../ports/failure.js";
import type { CaSource } from "./settings.js";
import { readBundle, readFolder } from "./trust/bundles.js";

/** Reads the CAs that the operating system trusts, as PEM. */
export type SystemCertificates = () => Promise<string[]>;

export interface Trust {
  readonly context: SecureContext;
  /** A sentence for each source of CAs that could not be used. */
  readonly faults: readonly string[];
}

/** One damaged certificate must not cost the others. */
function parsed(pem: string): string[] {
  try {
    return [new X509Certificate(pem).toString()];
  } catch {
    return [];
  }
}

/** The runtime's CAs, the system's, and those that the settings name. */
export async function loadTrust(systemCertificates: SystemCertificates, sources: readonly CaSource[]): Promise<Trust> {
  const faults: string[] = [];
  const from = (source: string, loading: Promise<string[]>): Promise<string[]> =>
    loading.catch((error: unknown) => {
      faults.push(
        `${source} can't be used: ` +
          `${codeOf(error) === "ENOENT" ? "it does not exist" : messageOf(error).replace(/\.$/, "")}.`,
      );
      return [];
    });
  const found = await Promise.all([
    from("The system's list of CAs", systemCertificates()),
    ...sources.map(({ setting, path }) =>
      from(`${setting} (${path})`, setting === "SSL_CERT_DIR" ? readFolder(path) : readBundle(path)),
    ),
  ]);
  const ca = [...new Set([...tls.rootCertificates, ...new Set(found.flat())].flatMap(parsed))];
  return { context: tls.createSecureContext({ ca }), faults };
}
