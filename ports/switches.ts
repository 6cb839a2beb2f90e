/** The grant's switches, with the labels that the owner sees on the computer's card. */
export const SWITCH_LABELS = {
  shell: "Run commands",
  write: "Create and change files",
  screen: "See the screen",
  control: "Use the mouse and keyboard",
  sandboxes: "Manage sandboxes on this computer",
  sandboxRemove: "Remove sandboxes from this computer",
} as const;

export type Switch = keyof typeof SWITCH_LABELS;

export const SWITCHES = Object.keys(SWITCH_LABELS) as readonly Switch[];

/** Only newer sandboxes have `destructive`, and it holds only where it is sent or a limit denies it. */
export type AnySwitch = Switch | "destructive";

export const ANY_SWITCHES: readonly AnySwitch[] = [...SWITCHES, "destructive"];

/** `isNewer` is for a link of the newer generation, whose card words one switch differently. */
export function labelOf(name: AnySwitch, isNewer = false): string {
  if (name === "destructive") return "Run destructive commands";
  return isNewer && name === "sandboxes" ? "Manage sandboxes on this device" : SWITCH_LABELS[name];
}

export const FOLDERS_LABEL = "Folders it may touch";

/** A grant as a sandbox sends it. Newer sandboxes add keys, so none is ruled out. */
export type Scopes = Readonly<Record<string, unknown>>;
