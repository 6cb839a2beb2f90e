import { type AnySwitch, FOLDERS_LABEL, labelOf } from "../../ports/switches.js";
import { quote } from "../common/text.js";
import type { CodeRisk, MovedFolder, Reason, Refusal, Remedy } from "./verdict.js";

const MAX_NAMED = 20;
const UNMOVABLE = "so it can't be trashed, moved or replaced.";

export function labels(switches: readonly AnySwitch[], joiner: "and" | "or", isNewer?: boolean): string {
  return switches.map((name) => `"${labelOf(name, isNewer)}"`).join(` ${joiner} `);
}

const quoteAll = (texts: readonly string[]): string => texts.slice(0, MAX_NAMED).map(quote).join(", ");

export function movedInWords({ spelled, real, movedTo }: MovedFolder): string {
  return (
    `The allowed folder ${quote(spelled)} now leads to ${quote(movedTo)}, but still means ${quote(real)}. ` +
    "The owner can allow the new place by its own name."
  );
}

function outsideFolders(reason: Extract<Reason, { kind: "outsideFolders" }>): string {
  const { path, throughLink, folders, byLimit, unclearLines, moved } = reason;
  const subject = throughLink ? `The place that ${quote(path)} leads to` : quote(path);
  const where =
    folders.length > 0
      ? `${subject} is outside the allowed folders (${quoteAll(folders)}).`
      : "No folder is allowed on this computer.";
  if (moved.length > 0) return [where, ...moved.slice(0, MAX_NAMED).map(movedInWords)].join(" ");
  if (byLimit) return `${where} A limit on this computer narrows the folders.`;
  if (unclearLines.length === 0) return where;
  return `${where} Not understood as a full path, so granting nothing: ${quoteAll(unclearLines)}.`;
}

function riskInWords(risk: CodeRisk): string {
  switch (risk.kind) {
    case "protectedPlace":
      return `programs or start-up files are taken from ${quote(risk.place)}`;
    case "gitSettings":
      return "git runs what it names";
  }
}

function reasonInWords(reason: Reason): string {
  const path = "path" in reason ? quote(reason.path) : "";
  switch (reason.kind) {
    case "paused": {
      const until = Number.isFinite(reason.until) ? ` until ${new Date(reason.until).toISOString()}` : "";
      return `The owner has paused this computer${until}.`;
    }
    case "limitsDamaged":
      return `Everything is denied, because the owner's limits can't be read: ${reason.cause}`;
    case "switchedOff": {
      const verb = reason.switches.length > 1 ? "are" : "is";
      return `${labels(reason.switches, "and", reason.isNewer)} ${verb} switched off for this computer.`;
    }
    case "deniedByLimit":
      return `A limit on this computer denies ${labels(reason.switches, "and", reason.isNewer)}.`;
    case "destructive": {
      const off = reasonInWords({ kind: reason.byLimit ? "deniedByLimit" : "switchedOff", switches: ["destructive"] });
      return `${off} That covers ${reason.what}.`;
    }
    case "unanswered":
      return `The owner has not agreed to this use of ${labels(reason.switches, "and")}.`;
    case "commandsAskedAbout":
      return "The owner is asked about each command on this computer, so do this with a command.";
    case "confined":
      return "Commands are confined on this computer.";
    case "escapesConfinement":
      return "Commands are confined on this computer, and this would start a program outside the confinement.";
    case "confinedMoreTightly":
      return "Commands are now confined more tightly than when this one started (see `intentic-host limit`).";
    case "grantKeptChanging":
      return "The grant kept changing while this call was being checked.";
    case "notAFileUrl":
      return `${path} is not the URL of a file on this computer.`;
    case "unusablePath":
      return `${path} is not a usable path: ${reason.fault}.`;
    case "unresolvable":
      return `Where ${path} leads can't be told: ${reason.cause}`;
    case "outsideFolders":
      return outsideFolders(reason);
    case "pinsUnsaved":
      return `Where the allowed folders and hidden links lead must be saved first, and that failed: ${reason.cause}`;
    case "ownFiles":
      return `${path} is protected: it belongs to Intentic's own files on this computer, which no grant covers.`;
    case "credentials":
      return (
        `${path} is protected: ${quote(reason.store)} holds credentials, ` +
        "and is reachable only if it is itself an allowed folder."
      );
    case "hidden":
      return `${path} is hidden by a limit on this computer.`;
    case "holdsHidden":
      return `${path} holds files that a limit on this computer hides.`;
    case "tooLargeToCheck":
      return `${path} has too many entries to check for hidden files.`;
    case "runsCode":
      return (
        `${path} is protected: changing it could run code, as ${riskInWords(reason.risk)}. ` +
        reasonInWords(reason.noFreeShell)
      );
    case "holdsAllowedFolder":
      return `${path} is an allowed folder, or holds one, ${UNMOVABLE}`;
    case "holdsProtectedPlace":
      return `${path} is the folder of the protected place ${quote(reason.place)}, ${UNMOVABLE}`;
  }
}

function remedyInWords(remedy: Remedy): string {
  switch (remedy.kind) {
    case "turnOn": {
      const flags = remedy.switches.map((name) => `\`--allow ${name}\``).join(" or ");
      return remedy.source === "card"
        ? `Ask the owner to turn ${remedy.switches.length > 1 ? "one" : "it"} on, on this computer's card.`
        : `Ask the owner to add ${flags} to the \`intentic-host mcp\` command.`;
    }
    case "turnOnAll":
      return `Ask the owner to turn ${remedy.count > 1 ? "both" : "it"} on, on this computer's card.`;
    case "destroyNothing":
      return (
        "To delete files use trash_file, which can be undone. Otherwise leave that part out, or ask the owner " +
        (remedy.byLimit ? "to change `intentic-host limit`. " : "to turn the switch on, on this computer's card. ") +
        "Don't reach the same end with another command."
      );
    case "addFolder":
      return remedy.source === "card"
        ? `The owner can add a folder under "${FOLDERS_LABEL}" on this computer's card.`
        : "The owner can add `--folder DIR` to the `intentic-host mcp` command.";
    case "changeLimit":
      return "Only the owner can change that, with `intentic-host limit` on this computer.";
    case "resume":
      return "They can end the pause with `intentic-host resume`.";
    case "retry":
      return "Try again.";
    case "restart":
      return "Start it again.";
    case "givePath":
      return "Give a path.";
    case "workInside":
      return "Work on what is inside it.";
    case "workOnSubfolders":
      return "Work on its subfolders.";
    case "none":
      return "";
  }
}

/** The only place where the gate's refusals become sentences. */
export function explainRefusal({ reason, remedy }: Refusal): string {
  return `${reasonInWords(reason)} ${remedyInWords(remedy)}`.trimEnd();
}
