import { X509Certificate } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { certificatesIn } from "./pem.js";
import { withTempFolder } from "../../system/temp-folder.js";
import type { ProcessRunner } from "../../process/runner.js";
import { runtimeCertificatesOr } from "./runtime.js";

interface Deps {
  readonly runner: ProcessRunner;
}

const SECURITY = "/usr/bin/security";
const DEADLINE_MS = 5000;
const MAX_CANDIDATES = 64;

function isAuthority(pem: string): boolean {
  try {
    return new X509Certificate(pem).ca;
  } catch {
    return false;
  }
}

/**
 * The CAs that the user or an administrator added. A keychain also holds distrusted ones, so macOS is asked about
 * each.
 */
export async function keychainCertificates({ runner }: Deps): Promise<string[]> {
  const { stdout } = await runner.run({
    file: SECURITY,
    args: ["find-certificate", "-a", "-p"],
    timeoutMs: DEADLINE_MS,
  });
  return withTempFolder(async (folder) => {
    const file = join(folder, "candidate.pem");
    const trusted: string[] = [];
    for (const pem of certificatesIn(stdout).filter(isAuthority).slice(0, MAX_CANDIDATES)) {
      await writeFile(file, pem);
      // -l: the certificate may be a CA. -L: fetch nothing.
      const { code } = await runner.run({
        file: SECURITY,
        args: ["verify-cert", "-c", file, "-p", "ssl", "-l", "-L", "-q"],
        timeoutMs: DEADLINE_MS,
      });
      if (code === 0) trusted.push(pem);
    }
    return trusted;
  });
}

export const macCertificates = (deps: Deps): Promise<string[]> =>
  runtimeCertificatesOr(() => keychainCertificates(deps));
