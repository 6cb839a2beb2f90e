export interface AutostartState {
  /** `stale`: there is an entry, but it would not start this program on this state folder. */
  readonly state: "registered" | "stale" | "absent";
  /** The file or registry value. */
  readonly where?: string;
  /** A sentence for the owner, with the fix if one is needed. */
  readonly detail: string;
}

/** Brings the agent back after a reboot. It never needs elevation. */
export interface AutostartPort {
  /**
   * Writes the entry, in place of the stock agent's, and returns notes for the owner.
   * Rejects with the reason if it can't.
   */
  register(options: { readonly launchAgent: boolean }): Promise<string[]>;
  /** Removes the entry, unless it serves another state folder. Returns where it was. */
  unregister(): Promise<string[]>;
  state(): Promise<AutostartState>;
  /** The service manager that the entry belongs to, if one is running. */
  supervisor(): Promise<Supervisor | undefined>;
}

export interface Supervisor {
  /** False when it would not, or its entry is stale. */
  start(): Promise<boolean>;
  isActive(): Promise<boolean>;
  /** Also calls off a restart that is pending. */
  stop(): Promise<void>;
}
