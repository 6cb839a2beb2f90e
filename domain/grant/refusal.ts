import { FOLDERS_LABEL, type Switch, SWITCH_LABELS } from "../../ports/switches.js";

/** Why a call may not go ahead, and what would change that. */
export class Refusal {
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

/** How the owner widens a grant, which depends on where the grant comes from. */
export interface Remedies {
  turnOn(switches: readonly Switch[]): string;
  readonly addFolder: string;
}

export const CARD_REMEDIES: Remedies = {
  turnOn: (switches) => `Ask the owner to turn ${switches.length > 1 ? "one" : "it"} on, on this computer's card.`,
  addFolder: `The owner can add a folder under "${FOLDERS_LABEL}" on this computer's card.`,
};

export const FLAG_REMEDIES: Remedies = {
  turnOn: (switches) =>
    `Ask the owner to add ${switches.map((name) => `\`--allow ${name}\``).join(" or ")} to the \`intentic-host mcp\` command.`,
  addFolder: "The owner can add `--folder DIR` to the `intentic-host mcp` command.",
};

export const LIMIT_REMEDY = "Only the owner can change that, with `intentic-host limit` on this computer.";

export function labels(switches: readonly Switch[], joiner: "and" | "or"): string {
  return switches.map((name) => `"${SWITCH_LABELS[name]}"`).join(` ${joiner} `);
}
