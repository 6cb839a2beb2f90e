import tls from "node:tls";

/** Bun, and Node from 22.15, can read the system's CAs themselves. On an older Node, `readStore` does. */
export async function runtimeCertificatesOr(readStore: () => Promise<string[]>): Promise<string[]> {
  const native = (tls as { getCACertificates?: (kind: "system") => string[] }).getCACertificates?.("system") ?? [];
  return native.length > 0 ? native : readStore();
}
