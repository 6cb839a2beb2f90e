import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { certificatesIn } from "./pem.js";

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

export async function readBundle(file: string): Promise<string[]> {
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

export const readFolder = async (folder: string): Promise<string[]> =>
  readAny((await readdir(folder)).slice(0, MAX_FOLDER_ENTRIES).map((name) => join(folder, name)));

export const linuxCertificates = (): Promise<string[]> => readAny(LINUX_BUNDLES);
