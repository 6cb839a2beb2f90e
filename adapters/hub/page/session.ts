// This browser's sign-in. All its tabs share one session, which they read from storage for each request.
// Not a cookie: cookies go to every port of a host, and with requests that other sites start.

const SESSION = `intentic-hub-session:${location.pathname}`;
/** Where earlier releases kept the owner's token itself. */
const OWNERS_TOKEN = `intentic-hub:${location.pathname}`;

const storage = ((): Pick<Storage, "getItem" | "setItem" | "removeItem"> => {
  try {
    localStorage.getItem(SESSION);
    return localStorage;
  } catch {
    const items = new Map<string, string>();
    return {
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, value) => void items.set(key, value),
      removeItem: (key) => void items.delete(key),
    };
  }
})();

let refused: string | undefined;
const oldToken = storage.getItem(OWNERS_TOKEN);
/** Tokens that wait to be traded for a session. */
export const links: string[] = oldToken ? [oldToken] : [];

export function current(): string | undefined {
  const token = storage.getItem(SESSION);
  return token === null || token === refused ? undefined : token;
}

export function keep(token: string): void {
  storage.setItem(SESSION, token);
}

/** It stays in storage, where another tab may be putting a good one at this moment. */
export function distrust(token: string | undefined): void {
  if (token === current()) refused = token ?? refused;
}

export function forget(): void {
  storage.removeItem(SESSION);
}

export function dropLink(link: string): void {
  links.splice(links.indexOf(link), 1);
  if (storage.getItem(OWNERS_TOKEN) === link) storage.removeItem(OWNERS_TOKEN);
}

/** Calls back when another tab signs in or out. */
export function watch(listener: () => void): void {
  addEventListener("storage", ({ key }) => (key === SESSION || key === null) && listener());
}
