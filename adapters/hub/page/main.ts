import type { OwnerAnswers } from "../api/owner-api.js";
import * as api from "./api.js";
import { type Card, createCard } from "./card.js";
import * as dom from "./dom.js";
import * as session from "./session.js";

const POLL_MS = 2000;

const part = (name: string): HTMLElement => dom.part(document, name);
const cards = new Map<string, Card>();
let changes: Promise<unknown> = Promise.resolve();
let pendingChanges = 0;
let latestRefresh = 0;

const queueChange: api.QueueChange = (work) => {
  pendingChanges += 1;
  const done = changes.then(work).finally(() => {
    pendingChanges -= 1;
    return refresh();
  });
  changes = done.catch(() => {});
  return done;
};

function draw(list: OwnerAnswers["list"] | undefined): void {
  part("signed-out").hidden = list !== undefined;
  part("add").hidden = list === undefined;
  part("empty").hidden = list?.computers.length !== 0;
  for (const [id, card] of cards) {
    if (list?.computers.some((computer) => computer.id === id)) continue;
    if (card.element.contains(document.activeElement)) part("title").focus();
    card.element.remove();
    cards.delete(id);
  }
  for (const computer of list?.computers ?? []) cardOf(computer.id).update(computer, list?.bridgeToken ?? null);
}

function cardOf(id: string): Card {
  const card = cards.get(id) ?? createCard(id, queueChange);
  if (!cards.has(id)) part("computers").append(card.element);
  cards.set(id, card);
  return card;
}

async function refresh(): Promise<void> {
  if (!api.signedIn()) return draw(undefined);
  const thisRefresh = (latestRefresh += 1);
  try {
    const list = await api.ask({ action: "list" });
    // An older answer would flip a switch back under the owner's finger.
    if (thisRefresh === latestRefresh && pendingChanges === 0 && api.signedIn()) draw(list);
    dom.say(part("hub-note"), "");
  } catch (error) {
    dom.say(part("hub-note"), (error as Error).message, "bad");
    if (!api.signedIn()) draw(undefined);
  }
}

async function poll(): Promise<void> {
  if (!document.hidden) await refresh();
  setTimeout(() => void poll(), POLL_MS);
}

part("add").onsubmit = (event) => {
  event.preventDefault();
  const name = dom.part<HTMLInputElement>(document, "new-name");
  dom.attempt(part("add-note"), async () => {
    if (cards.has(name.value.trim().toLowerCase()))
      throw new Error("That name is taken. To pair that computer again, use Connect on its card.");
    const pairing = await queueChange(() => api.ask({ action: "pair", id: name.value }));
    name.value = "";
    cardOf(pairing.computer.id).showPairing(pairing);
  });
};
part("sign-out").onclick = () =>
  dom.attempt(part("add-note"), async () => {
    await api.signOut();
    draw(undefined);
    part("title").focus();
  });
session.watch(() => void refresh());
document.onvisibilitychange = () => void refresh();
window.onhashchange = () => {
  api.readLink();
  void refresh();
};
api.readLink();
void poll();
