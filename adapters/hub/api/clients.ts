/** The name, and the id, under which the bridge token is listed. */
export const BRIDGE_CLIENT = "bridge";

export interface ClientView {
  /** A name can be used again after a revoke. An id can't, except the bridge token's. */
  id: string;
  name: string;
  /** Those paired later too. */
  allComputers: boolean;
  computers: string[];
  lastUsed: string | null;
}
