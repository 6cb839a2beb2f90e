import { lookup } from "node:dns/promises";
import { BlockList, isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";

export type Resolver = (name: string) => Promise<readonly string[]>;

export const systemResolver: Resolver = async (name) =>
  (await lookup(name, { all: true })).map(({ address }) => address);

const LOCAL_V4 =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16";
const LOCAL_V6 = "::/96 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

const LOCAL = new BlockList();
for (const subnet of `${LOCAL_V4} 224.0.0.0/3 ${LOCAL_V6}`.split(" ")) {
  const [address = "", bits] = subnet.split("/");
  LOCAL.addSubnet(address, Number(bits), familyOf(address));
  // NAT64 carries an IPv4 address in an IPv6 one.
  if (!isIPv6(address)) LOCAL.addSubnet(`64:ff9b::${address}`, 96 + Number(bits), "ipv6");
}

/** Loopback, private, link-local or this computer's own. */
export function isLocalAddress(scoped: string): boolean {
  const address = scoped.replace(/%.*/, "");
  const own = new BlockList();
  for (const one of Object.values(networkInterfaces()).flat())
    if (one) own.addAddress(one.address, familyOf(one.address));
  return [LOCAL, own].some((list) => list.check(address, familyOf(address)));
}

/** As a URL, and so a limit, spells it. */
export const asHost = (address: string): string =>
  isIPv6(address) ? new URL(`http://[${address.replace(/%.*/, "")}]`).hostname : address;
