import type { GrantChange, ComputerView, OwnerAnswers } from "../api/owner-api.js";
import * as api from "./api.js";
import { createConfigPanel } from "./config-panel.js";
import * as dom from "./dom.js";
import { createFleetPanel } from "./fleet-panel.js";

type Switch = keyof ComputerView["switches"];

export interface Card {
  element: HTMLElement;
  update(computer: ComputerView, bridgeToken: string | null): void;
  showPairing(pairing: OwnerAnswers["pair"]): void;
}

/** One computer's card. It is changed in place, so that focus and half-typed folders survive each refresh. */
export function createCard(id: string, queueChange: api.QueueChange): Card {
  const element = dom.clone("computer");
  const part = (name: string): HTMLElement => dom.part(element, name);
  const note = part("note");
  const folders = dom.part<HTMLTextAreaElement>(element, "folders");
  const switches = [...element.querySelectorAll<HTMLInputElement>("[role=switch]")];
  const fleet = createFleetPanel(element, id);
  const config = createConfigPanel(element, queueChange);
  let shown: ComputerView | undefined;
  let savedFolders = "";

  function stateText({ state, lastSeen }: ComputerView): string {
    if (state === "online") return "Online";
    if (state === "unpaired") return "Not connected yet";
    return lastSeen
      ? `Last seen ${new Date(lastSeen).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`
      : "Offline";
  }

  function update(computer: ComputerView, bridgeToken: string | null): void {
    const { state, facts } = computer;
    if (state === "online" && shown?.state !== "online") {
      if (part("pairing").contains(document.activeElement)) part("name").focus();
      part("pairing").hidden = true;
      dom.say(note, "");
    }
    shown = computer;
    dom.setText(part("state"), stateText(computer));
    part("state").dataset.live = String(state === "online");
    part("connect").hidden = state === "online";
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
    dom.setText(
      part("effective"),
      facts && state === "online" ? `In effect now: ${facts.roots.join(", ") || "no folders"}` : "",
    );
    for (const input of switches) input.checked = computer.switches[input.name as Switch] === "on";
    const stored = computer.folders.join("\n");
    if (folders.value === savedFolders && stored !== savedFolders) folders.value = stored;
    savedFolders = stored;
    markUnsaved();
    fleet.update(computer);
    config.update(computer, bridgeToken);
  }

  function markUnsaved(): void {
    part("unsaved").hidden = folders.value === savedFolders;
  }

  function showPairing({ command, minutes }: OwnerAnswers["pair"]): void {
    dom.setText(part("command"), command);
    dom.setText(
      part("expiry"),
      `It works once, until ${new Date(Date.now() + minutes * 60_000).toLocaleTimeString([], { timeStyle: "short" })}.`,
    );
    part("pairing").hidden = false;
    part("copy-command").focus();
  }

  async function grant(change: GrantChange): Promise<ComputerView> {
    const { computer, pushed } = await queueChange(() => api.ask({ action: "grant", id, ...change }));
    dom.say(
      note,
      pushed ? "Saved. The computer has it." : "Saved. The computer gets it when it next connects.",
      "good",
    );
    return computer;
  }

  for (const input of switches) {
    input.onchange = () =>
      dom.attempt(note, async () => {
        const wanted = input.checked;
        await grant({ switches: { [input.name]: wanted ? "on" : "off" } }).catch((error: Error) => {
          // A switch must never look off while the hub may still have it on.
          input.checked = shown?.switches[input.name as Switch] === "on";
          throw new Error(`Not saved. ${error.message}`);
        });
      });
  }

  folders.oninput = markUnsaved;
  part("folders-form").onsubmit = (event) => {
    event.preventDefault();
    dom.attempt(note, async () => {
      const roots = folders.value;
      savedFolders = (await grant({ roots })).folders.join("\n");
      if (folders.value === roots) folders.value = savedFolders;
      markUnsaved();
    });
  };

  part("connect").onclick = () =>
    dom.attempt(note, async () => showPairing(await queueChange(() => api.ask({ action: "pair", id }))));
  part("revoke").onclick = () =>
    dom.attempt(note, async () => {
      const consequence =
        "It is disconnected at once, and its token and grant are forgotten. It must be paired again to come back.";
      if (await dom.confirm({ question: `Revoke ${id}?`, consequence, yes: "Revoke" }))
        await queueChange(() => api.ask({ action: "revoke", id }));
    });
  dom.copyOnClick(part("copy-command"), part("command"));
  dom.setText(part("name"), id);
  element.setAttribute("aria-label", id);
  return { element, update, showPairing };
}
