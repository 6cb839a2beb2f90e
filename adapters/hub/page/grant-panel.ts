import { labelOf, type Switch } from "../../protocol/labels.js";
import * as words from "../api/access-words.js";
import type { ComputerView, GrantChange } from "../api/owner-api.js";
import * as api from "./api.js";
import * as dom from "./dom.js";

export interface GrantPanel {
  update(computer: ComputerView): void;
  markStale(): void;
}

interface Saved {
  what: string;
  /** Absent for the folders. */
  key?: Switch;
  stillHolds(computer: ComputerView): boolean;
}

/** The part of a card with the switches and the folders. */
export function createGrantPanel(card: HTMLElement, id: string, queueChange: api.QueueChange): GrantPanel {
  const part = (name: string): HTMLElement => dom.part(card, name);
  const note = part("note");
  const folders = dom.part<HTMLTextAreaElement>(card, "folders");
  const switches = [...card.querySelectorAll<HTMLInputElement>("[role=switch]")];
  /** Flips on their way to the hub, which no refresh may undo under the owner's finger. */
  const flips = new Map<Switch, { on: boolean }>();
  let shown: ComputerView | undefined;
  let savedFolders = "";
  let saved: Saved | undefined;
  let isStale = false;

  function update(computer: ComputerView): void {
    shown = computer;
    // A request that got no answer may have been saved all the same.
    if (isStale) dom.say(note, "");
    isStale = false;
    const stored = computer.folders.join("\n");
    if (folders.value === savedFolders && stored !== savedFolders) folders.value = stored;
    savedFolders = stored;
    draw();
  }

  function drawSwitch(input: HTMLInputElement, computer: ComputerView): void {
    const key = input.name as Switch;
    const flip = flips.get(key);
    const row = input.closest("label") as HTMLElement;
    const remark = flip ? { text: "Saving…", isVoid: false } : words.switchRemark(computer, key);
    input.checked = flip?.on ?? computer.switches[key] === "on";
    row.dataset.void = String(remark?.isVoid ?? false);
    row.dataset.pending = String(flip !== undefined || computer.pending.includes(key));
    dom.setText(dom.part(row, "remark"), remark?.text ?? "");
  }

  function draw(): void {
    if (!shown) return;
    for (const input of switches) drawSwitch(input, shown);
    const isUnsaved = folders.value !== savedFolders;
    part("unsaved").hidden = !isUnsaved;
    part("folders-pending").hidden = isUnsaved || !shown.pending.includes("folders");
    dom.setText(part("effective"), words.effectLine(isStale ? { ...shown, state: "offline" } : shown));
    if (saved && (isStale || !saved.stillHolds(shown) || (!saved.key && isUnsaved))) {
      saved = undefined;
      dom.say(note, "");
    }
    const problems = words.folderProblemLines(shown);
    dom.setItems(part("folder-problems"), saved && !saved.key ? [] : problems);
    if (!saved) return;
    const { key } = saved;
    const isDenied = key && shown.switches[key] === "on" && shown.limits?.deny.includes(key);
    const aboutSwitch = [
      ...(isDenied ? ["The computer's owner denies it, so it allows nothing."] : []),
      ...(isUnsaved ? ["Your edits to the folders are not saved yet."] : []),
    ];
    const more = key ? aboutSwitch : problems;
    const isDone = shown.state === "online" && shown.pending.length === 0 && !shown.held && !shown.paused;
    const lines = [`Saved: ${saved.what}. ${words.deliveryLine(shown)}`, ...more];
    dom.say(note, lines.join("\n"), more.length > 0 ? "warn" : isDone ? "good" : "plain");
  }

  async function grant(change: GrantChange): Promise<ComputerView> {
    saved = undefined;
    draw();
    try {
      return await queueChange(async () => {
        const { computer } = await api.ask({ action: "grant", id, ...change, promptly: true });
        return (shown = computer);
      });
    } catch (error) {
      saved = undefined;
      throw new Error(`Not saved. ${(error as Error).message}`);
    }
  }

  for (const input of switches) {
    const key = input.name as Switch;
    input.onchange = () =>
      dom.attempt(note, async () => {
        const flip = { on: input.checked };
        const value = flip.on ? "on" : "off";
        flips.set(key, flip);
        try {
          await grant({ switches: { [key]: value } });
          saved = {
            what: `“${labelOf(key)}” is ${value}`,
            key,
            stillHolds: (now) => now.switches[key] === value,
          };
        } finally {
          // After a failure too: a switch must never look off while the hub may still have it on.
          if (flips.get(key) === flip) flips.delete(key);
          draw();
        }
      });
  }

  folders.oninput = draw;
  dom.onPress(part("save-folders"), note, async () => {
    const roots = folders.value;
    const stored = (await grant({ roots })).folders.join("\n");
    savedFolders = stored;
    if (folders.value === roots) folders.value = stored;
    saved = { what: "the folders", stillHolds: (now) => now.folders.join("\n") === stored };
    draw();
  });

  return {
    update,
    markStale() {
      isStale = true;
      draw();
    },
  };
}
