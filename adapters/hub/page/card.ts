import * as words from "../api/access-words.js";
import type { ComputerView, OwnerAnswers } from "../api/owner-api.js";
import * as api from "./api.js";
import { createConfigPanel } from "./config-panel.js";
import * as dom from "./dom.js";
import { createFleetPanel } from "./fleet-panel.js";
import { createGrantPanel } from "./grant-panel.js";
import { createPairingPanel } from "./pairing-panel.js";

export interface Card {
  element: HTMLElement;
  update(computer: ComputerView): void;
  /** The hub does not answer, so what is on show is only the last known. */
  markStale(): void;
  showPairing(pairing: OwnerAnswers["pair"]): void;
}

/** One computer's card. It is changed in place, so that focus and half-typed folders survive each refresh. */
export function createCard(id: string, queueChange: api.QueueChange): Card {
  const element = dom.clone("computer");
  const part = (name: string): HTMLElement => dom.part(element, name);
  const note = part("card-note");
  const grant = createGrantPanel(element, id, queueChange);
  const pairing = createPairingPanel(element);
  const fleet = createFleetPanel(element, id);
  const config = createConfigPanel(element, queueChange);

  function stateText({ state, lastSeen, paused }: ComputerView): string {
    if (state === "online") return paused ? "Paused" : "Online";
    if (state === "unpaired") return "Not connected yet";
    return lastSeen ? `Last seen ${dom.when(lastSeen)}` : "Offline";
  }

  function drawState(text: string, { isLive = false, isPaused = false } = {}): void {
    dom.setText(part("state"), text);
    Object.assign(part("state").dataset, { live: String(isLive), paused: String(isPaused) });
  }

  function drawOwnersWord(computer: ComputerView): void {
    const [limits, approvals] = [words.ownerLines(computer, dom.when), words.approvalLines(computer)];
    const isOnline = computer.state === "online";
    part("owner").hidden = limits.length === 0;
    part("last-known").hidden = isOnline;
    dom.setItems(part("owner-lines"), limits);
    part("approvals").hidden = approvals.length === 0;
    dom.setItems(part("approval-lines"), approvals);
    dom.setText(part("unreported"), isOnline && computer.paused === null ? words.UNREPORTED : "");
    part("unreported").hidden = !part("unreported").textContent;
  }

  function markStale(): void {
    drawState("Unknown");
    part("last-known").hidden = false;
    part("approvals").hidden = true;
    grant.markStale();
    fleet.markStale();
  }

  function update(computer: ComputerView): void {
    const { state, facts } = computer;
    const isOnline = state === "online";
    const isPaused = isOnline && computer.paused === true;
    drawState(stateText(computer), { isLive: isOnline && !isPaused, isPaused });
    dom.setHidden(part("connect"), isOnline, part("name"));
    part("facts").hidden = !facts;
    if (facts) {
      const texts = {
        system: `${facts.os} (${facts.arch})`,
        shell: facts.shell,
        home: facts.home,
        agent: computer.agentVersion ?? "",
      };
      for (const [name, text] of Object.entries(texts)) dom.setText(part(name), text);
    }
    drawOwnersWord(computer);
    pairing.update(computer);
    grant.update(computer);
    fleet.update(computer);
    config.update(computer);
  }

  dom.onPress(part("connect"), note, async () =>
    pairing.show(await queueChange(() => api.ask({ action: "pair", id }))),
  );
  dom.onPress(part("revoke"), note, async () => {
    const consequence =
      "It is disconnected at once, and its token and grant are forgotten. It must be paired again to come back.";
    if (await dom.confirm({ question: `Revoke ${id}?`, consequence, yes: "Revoke" }))
      await queueChange(() => api.ask({ action: "revoke", id }));
  });
  dom.setText(part("name"), id);
  element.setAttribute("aria-label", id);
  return { element, update, markStale, showPairing: (made) => pairing.show(made) };
}
