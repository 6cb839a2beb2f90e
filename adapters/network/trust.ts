import { X509Certificate } from "node:crypto";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import tls, { type SecureContext } from "node:tls";
import { codeOf, messageOf } from "../../ports/failure.js";
import { keychainCertificates } from "./trust/macos-keychain.js";
import type { Surroundings } from "../process/surroundings.js";
import { storeCertificates } from "./trust/windows-store.js";
import { certificatesIn } from "./trust/pem.js";
import type { CaSource } from "./settings.js";

const MAX_BUNDLE_BYTES = 8 * 1024 * 1024;
const MAX_FOLDER_ENTRIES = 2000;

/** Debian and Arch, Fedora, openSUSE, Alpine. */
const LINUX_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

export interface Trust {
  readonly context: SecureContext;
  /** A sentence for each source of CAs that could not be used. */
  readonly faults: readonly string[];
}

async function readBundle(file: string): Promise<string[]> {
  const stats = await stat(file);
  if (!stats.isFile() || stats.size > MAX_BUNDLE_BYTES) throw new Error("it is not a file of a usual size");
  const found = certificatesIn(await readFile(file));
  if (found.length === 0) throw new Error("it holds no certificate");
  return found;
}

async function readAny(files: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const file of files) found.push(...(await readBundle(file).catch(() => [])));
  return found;
}

const readFolder = async (folder: string): Promise<string[]> =>
  readAny((await readdir(folder)).slice(0, MAX_FOLDER_ENTRIES).map((name) => join(folder, name)));

async function systemCertificates(around: Surroundings): Promise<string[]> {
  if (around.machine.platform === "linux") return readAny(LINUX_BUNDLES);
  // Bun, and Node from 22.15, ask the system themselves.
  const native = (tls as { getCACertificates?: (kind: "system") => string[] }).getCACertificates?.("system") ?? [];
  if (native.length > 0) return native;
  return around.machine.platform === "win32" ? storeCertificates(around) : keychainCertificates(around);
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
export async function loadTrust(around: Surroundings, sources: readonly CaSource[]): Promise<Trust> {
  const faults: string[] = [];
  const from = (source: string, loading: Promise<string[]>): Promise<string[]> =>
    loading.catch((error: unknown) => {
      faults.push(
        `${source} can't be used: ${codeOf(error) === "ENOENT" ? "it does not exist" : messageOf(error).replace(/\.$/, "")}.`,
      );
      return [];
    });
  const found = await Promise.all([
    from("The system's list of CAs", systemCertificates(around)),
    ...sources.map(({ setting, path }) =>
      from(`${setting} (${path})`, setting === "SSL_CERT_DIR" ? readFolder(path) : readBundle(path)),
    ),
  ]);
  const ca = [...new Set([...tls.rootCertificates, ...new Set(found.flat())].flatMap(parsed))];
  return { context: tls.createSecureContext({ ca }), faults };
}
