/** One entry of `limit --network`. Without a port it means any. */
export interface HostRule {
  /** Lower case, as in a URL. `*.example.com` means every name below it, but not `example.com`. */
  readonly host: string;
  readonly port?: number;
}

const DEFAULT_PORTS: Readonly<Record<string, number>> = { "http:": 80, "https:": 443, "ssh:": 22, "git:": 9418 };

/** `localhost`, `127.0.0.1` and `[::1]` are one host to a person. */
export const plainHost = (host: string): string =>
  host
    .toLowerCase()
    .replace(/\.$/, "")
    .replace(/^(127\.0\.0\.1|\[::1\]|::1)$/, "localhost");

/** From `HOST`, `HOST:PORT`, `*.DOMAIN`, `.DOMAIN` or a pasted URL. */
export function parseHostRule(typed: string): HostRule | undefined {
  const [, scheme, wild, rest = ""] = /^(?:([a-z]+:)\/\/)?(\*?\.)?(.*)$/is.exec(typed.trim().toLowerCase()) ?? [];
  const [, name = "", digits] = /^(?:[^@/]*@)?(\[[\da-f:.]+\]|[^\s:/*]+)(?::(\d{1,5}))?(?:\/.*)?$/s.exec(rest) ?? [];
  if (!URL.canParse(`http://${name}`)) return undefined;
  const host = plainHost(new URL(`http://${name}`).hostname);
  const port = digits === undefined ? (host === "localhost" ? DEFAULT_PORTS[scheme ?? ""] : undefined) : Number(digits);
  const isName = /^([\w-]+\.)*[a-z][\w-]*$/.test(host);
  if (!(isName || (!wild && /^[\d.]+$|^\[/.test(host))) || port === 0 || (port ?? 0) > 65_535) return undefined;
  return { host: wild ? `*.${host}` : host, ...(port !== undefined && { port }) };
}

export const spellHostRule = ({ host, port }: HostRule): string => (port === undefined ? host : `${host}:${port}`);

export function listAllows(list: readonly string[], host: string, port: number): boolean {
  const name = plainHost(host);
  return list.some((entry) => {
    const rule = parseHostRule(entry);
    if (!rule || (rule.port ?? port) !== port) return false;
    return rule.host.startsWith("*.") ? name.endsWith(rule.host.slice(1)) : name === rule.host;
  });
}

/** The entries that every list allows, for showing. Undefined when there is no list. */
export function commonHosts(lists: readonly (readonly string[])[]): string[] | undefined {
  const isInAll = (entry: string): boolean => {
    const rule = parseHostRule(entry);
    return rule !== undefined && lists.every((list) => listAllows(list, rule.host, rule.port ?? 0));
  };
  return lists.length > 0 ? [...new Set(lists.flat())].filter(isInAll) : undefined;
}
