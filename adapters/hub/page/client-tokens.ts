import type { ClientView } from "../api/clients.js";
import * as api from "./api.js";

interface FreshToken {
  client: ClientView;
  token: string;
}

/** Tokens made in this tab, by client id. The hub can't show them again. */
const made = new Map<string, string>();
let clients: readonly ClientView[] = [];

/** A token is shown only while the hub lists its client. */
export function follow(listed: readonly ClientView[] | undefined): void {
  clients = listed ?? [];
  if (!listed) made.clear();
}

export async function make(name: string, computers: string[]): Promise<string> {
  const { client, token } = await api.ask({ action: "addClient", name, computers });
  made.set(client.id, token);
  return client.id;
}

export function fresh(id: string | undefined): FreshToken | undefined {
  const [client, token] = [clients.find((one) => one.id === id), made.get(id ?? "")];
  return client && token ? { client, token } : undefined;
}

export function unusedName(wanted: string): string {
  const taken = new Set(clients.map(({ name }) => name.toLowerCase()));
  let name = wanted;
  for (let number = 2; taken.has(name.toLowerCase()); number += 1) name = `${wanted} ${number}`;
  return name;
}
