import type { ComputerView, OwnerAnswers } from "../api/owner-api.js";
import * as dom from "./dom.js";

/** The hub's clock started a little before the page's. */
const EXPIRY_SLACK_MS = 3000;
const EXPIRED = "The setup command has expired. Connect gives a new one.";

export interface PairingPanel {
  show(pairing: OwnerAnswers["pair"]): void;
  update(computer: ComputerView): void;
}

/** The part of a card that shows a setup command, for as long as it works. */
export function createPairingPanel(card: HTMLElement): PairingPanel {
  const part = (name: string): HTMLElement => dom.part(card, name);
  const note = part("card-note");
  let onShow: { name: string | null; until: number; timer: ReturnType<typeof setTimeout> } | undefined;
  let wasOnline = false;

  function withdraw(why: string): void {
    clearTimeout(onShow?.timer);
    onShow = undefined;
    dom.setHidden(part("pairing"), true, part("name"));
    dom.setText(part("command"), "");
    dom.say(note, why);
  }

  dom.copyOnClick(part("copy-command"), part("command"));
  return {
    show({ computer, command, minutes }) {
      clearTimeout(onShow?.timer);
      const ms = minutes * 60_000;
      onShow = {
        name: computer.setupExpiresAt,
        until: Date.now() + ms,
        timer: setTimeout(() => withdraw(EXPIRED), ms),
      };
      const until = new Date(onShow.until).toLocaleTimeString([], { timeStyle: "short" });
      dom.setText(part("command"), command);
      dom.setText(part("expiry"), `It works once, until ${until}.`);
      dom.say(note, "");
      part("pairing").hidden = false;
      part("copy-command").focus();
    },
    update({ state, setupExpiresAt }) {
      if (onShow && onShow.name !== setupExpiresAt) {
        if (setupExpiresAt) withdraw("The setup command was replaced by a newer one, made elsewhere.");
        else if (state === "online") withdraw("");
        else if (state === "unpaired" || Date.now() > onShow.until - EXPIRY_SLACK_MS) withdraw(EXPIRED);
        else withdraw("The setup command has been used. Waiting for the computer to connect.");
      }
      if (state === "online" && !wasOnline) dom.say(note, "");
      wasOnline = state === "online";
    },
  };
}
