import { BlockList, isIP } from "node:net";
import { unescape } from "node:querystring";
import { domainToASCII } from "node:url";
import { FinalNetworkFailure } from "../../ports/transport.js";
import { type Endpoint, endpointOf, isLoopback } from "./endpoint.js";
import type { NetworkSettings } from "./settings.js";

export interface Proxy extends Endpoint {
  /** The variable that named it. */
  readonly setting: string;
  /** The value of `Proxy-Authorization`. It is the only place where the password is kept. */
  readonly authorization: string | undefined;
}

/** Split by hand, because people type passwords with `@`, `#` and `/` unescaped. No error quotes the value. */
function parseProxy(setting: string, typed: string): Proxy {
  const [, scheme = "http", credentials, address = ""] =
    /^(?:([a-z][a-z\d]*):\/\/)?(?:(.*)@)?(.*)$/is.exec(typed) ?? [];
  if (!/^https?$/i.test(scheme)) {
    throw new FinalNetworkFailure(
      `${setting} names a kind of proxy that is not supported, such as SOCKS. ` +
        `Give it an http:// or https:// proxy, or list the sandbox in NO_PROXY.`,
    );
  }
  const url = `${scheme}://${address}`;
  if (!URL.canParse(url))
    throw new FinalNetworkFailure(
      `${setting} is not a proxy's address. Write it as http://host:port or http://user:password@host:port.`,
    );
  const authorization = credentials
    ? `Basic ${Buffer.from(unescape(credentials.includes(":") ? credentials : `${credentials}:`)).toString("base64")}`
    : undefined;
  return { ...endpointOf(new URL(url)), setting, authorization };
}

function isInSubnet(host: string, address: string, bits: string | undefined): boolean {
  const family = isIP(address) === 6 ? "ipv6" : "ipv4";
  const widest = family === "ipv6" ? 128 : 32;
  if (isIP(host) !== isIP(address) || Number(bits) > widest) return false;
  const subnet = new BlockList();
  subnet.addSubnet(address, Number(bits ?? widest), family);
  return subnet.check(host, family);
}

function isExempt({ host, port }: Endpoint, entry: string): boolean {
  const [, place = "", bits] = /^(?:[a-z]+:\/\/)?(.*?)(?:\/(\d+)|\/)?$/.exec(entry) ?? [];
  const [, name = place, onlyPort] = /^\[(.*)\](?::(\d+))?$/.exec(place) ?? /^([^:]*):(\d+)$/.exec(place) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  if (name === "*") return true;
  if (isIP(name)) return isInSubnet(host, name, bits);
  if (isIP(host)) return /^(\d+\.)+\*/.test(name) && host.startsWith(name.slice(0, name.indexOf("*")));
  const domain = domainToASCII(name.replace(/^\*?\.?|\.$/g, ""));
  return domain !== "" && `.${host.replace(/\.$/, "")}`.endsWith(`.${domain}`);
}

/**
 * The proxy to go through, if any. Throws when the setting that applies can't be understood: going round it could be
 * against policy.
 */
export function proxyFor(target: Endpoint, { proxies }: NetworkSettings): Proxy | undefined {
  const setting = target.secure ? "HTTPS_PROXY" : "HTTP_PROXY";
  const typed = proxies[setting];
  const exemptions = (proxies.NO_PROXY ?? "").toLowerCase().split(/[\s,;"']+/);
  if (!typed || isLoopback(target.host) || exemptions.some((entry) => isExempt(target, entry))) return undefined;
  return parseProxy(setting, typed);
}
