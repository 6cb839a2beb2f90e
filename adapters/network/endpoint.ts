/** Where a connection goes. An IPv6 `host` has no brackets. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly secure: boolean;
  /** Connect only to these, and don't look `host` up again. */
  readonly addresses?: readonly string[];
}

export function endpointOf({ protocol, hostname, port }: URL): Endpoint {
  const secure = protocol === "https:" || protocol === "wss:";
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || (secure ? 443 : 80)), secure };
}

export function authority({ host, port }: Endpoint): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/**
 * Takes a host as `URL` spells it. A name below `localhost` is left to the proxy, since not every resolver keeps it
 * local.
 */
export function isLoopback(host: string): boolean {
  return /^(localhost\.?|127(\.\d+){3}|::1|::ffff:7f[\da-f]{2}:[\da-f]+)$/.test(host);
}
