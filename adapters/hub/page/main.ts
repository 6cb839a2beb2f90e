import type { OwnerAnswers } from "../api/owner-api.js";
import * as api from "./api.js";
import { type Card, createCard } from "./card.js";
import { createClientsPanel } from "./clients-panel.js";
import * as dom from "./dom.js";
import * as session from "./session.js";

const POLL_MS = 2000;
const SILENCE_MS = 5000;

const part = (name: string): HTMLElement => dom.part(document, name);
const cards = new Map<string, Card>();
let latestRefresh = 0;
/** The answer to a refresh up to this one is older than what is on show, or than a change. */
let outdatedUpTo = 0;

/** Each card has its own, so that none waits for another. */
function createQueue(): api.QueueChange {
  let changes: Promise<unknown> = Promise.resolve();
  return (work) => {
    const done = changes.then(work).finally(() => (outdatedUpTo = latestRefresh));
    changes = done.catch(() => {});
    return done.finally(refresh);
  };
}

const queueChange = createQueue();
const drawClients = createClientsPanel(createQueue());

function markStale(why: string): void {
  dom.say(part("hub-note"), why, "bad");
  document.body.dataset.stale = "true";
  for (const card of cards.values()) card.markStale();
}

function draw(list: OwnerAnswers["list"] | undefined): void {
  part("signed-out").hidden = list !== undefined;
  document.body.dataset.stale = "false";
  dom.setHidden(part("add"), list === undefined, part("title"));
  part("empty").hidden = list?.computers.length !== 0;
  drawClients(list);
  for (const [id, card] of cards) {
    if (list?.computers.some((computer) => computer.id === id)) continue;
    if (card.element.contains(document.activeElement)) part("title").focus();
    card.element.remove();
    cards.delete(id);
  }
  for (const computer of list?.computers ?? []) cardOf(computer.id).update(computer);
}

function cardOf(id: string): Card {
  const card = cards.get(id) ?? createCard(id, createQueue());
  if (!cards.has(id)) part("computers").append(card.element);
  cards.set(id, card);
  return card;
}

async function refresh(): Promise<void> {
  if (!api.signedIn()) return draw(undefined);
  const thisRefresh = (latestRefresh += 1);
  const isNews = (): boolean => thisRefresh > outdatedUpTo;
  const silence = setTimeout(() => {
    if (isNews()) markStale("The hub is not answering. What you see may be out of date.");
  }, SILENCE_MS);
  try {
    const list = await api.ask({ action: "list" });
    if (!isNews() || !api.signedIn()) return;
    outdatedUpTo = thisRefresh;
    draw(list);
    dom.say(part("hub-note"), "");
  } catch (error) {
    if (isNews() || !api.signedIn()) markStale((error as Error).message);
    if (!api.signedIn()) draw(undefined);
  } finally {
    clearTimeout(silence);
  }
}

async function poll(): Promise<void> {
  if (!document.hidden) await refresh();
  setTimeout(() => void poll(), POLL_MS);
}

dom.onPress(part("add-computer"), part("add-note"), async () => {
  const name = dom.part<HTMLInputElement>(document, "new-name");
  if (cards.has(name.value.trim().toLowerCase()))
    throw new Error("That name is taken. To pair that computer again, use Connect on its card.");
  const pairing = await queueChange(() => api.ask({ action: "pair", id: name.value }));
  name.value = "";
  cardOf(pairing.computer.id).showPairing(pairing);
});
dom.onPress(part("sign-out"), part("add-note"), async () => {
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
