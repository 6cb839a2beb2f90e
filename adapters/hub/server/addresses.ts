import { isIPv6 } from "node:net";

export const BRIDGE_PATH = "/mcp/hosts/";

export function parsePublicUrl(typed: string): string {
  const url = URL.canParse(typed.trim()) ? new URL(typed.trim()) : undefined;
  // The path is kept plain because the address is pasted into shells.
  if (
    !url ||
    !/^https?:$/.test(url.protocol) ||
    url.username ||
    url.password ||
    url.search ||
    url.hash ||
    !/^[\w./~-]*$/.test(url.pathname)
  ) {
    throw new Error(
      `The public URL must be a plain http or https address, such as https://hub.example.com, not ` +
        `${JSON.stringify(typed)}.`,
    );
  }
  return `${url.origin}${url.pathname}`.replace(/\/+$/, "");
}

export function localUrl(host: string, port: number): string {
  const name = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `http://${isIPv6(name) ? `[${name}]` : name}:${port}`;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|\[?::1\]?)$/i.test(host);
}

export function mcpUrl(hubUrl: string, id: string): string {
  return `${hubUrl}${BRIDGE_PATH}${id}`;
}

/** Browsers never send the fragment, so the token reaches no server or proxy log. */
export function signInUrl(hubUrl: string, ownerToken: string): string {
  return `${hubUrl}/#${ownerToken}`;
}

export function setupCommand(hubUrl: string, pairingToken: string): string {
  const { protocol, hostname } = new URL(hubUrl);
  const url = hostname.startsWith("[") ? `"${hubUrl}"` : hubUrl;
  const allowHttp = protocol === "http:" && !isLoopback(hostname) ? " --allow-http" : "";
  return `intentic-host setup --url ${url} --pair ${pairingToken}${allowHttp}`;
}
