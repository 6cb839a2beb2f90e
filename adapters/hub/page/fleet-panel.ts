import type { FleetRequest, FleetView, FlowView, Sandbox } from "../api/fleet-api.js";
import { placeOf } from "../api/flow-place.js";
import type { ComputerView } from "../api/owner-api.js";
import * as api from "./api.js";
import * as dom from "./dom.js";
import { ago, awaitsOwner, INTERRUPTED, questionFor, titleOf, whyForbidden, whyNotNow } from "./fleet-words.js";
import { createFlowBlock, type FlowBlock } from "./flow-block.js";

const IDLE_POLL_MS = 2000;
const BUSY_POLL_MS = 400;
const FORGOTTEN = "The hub no longer knows this flow, as after a restart. It may still be running.";

export interface FleetPanel {
  update(computer: ComputerView): void;
  markStale(): void;
}

/** Not `disabled`, which would throw keyboard focus back to the top of the page. */
function disableFor(button: HTMLElement, why: string | undefined): void {
  button.setAttribute("aria-disabled", String(why !== undefined));
  button.title = why ?? "";
}

const isDisabled = (button: HTMLElement): boolean => button.getAttribute("aria-disabled") === "true";

/** The part of a card that lists the computer's sandboxes and shows their flows. The hub holds both. */
export function createFleetPanel(card: HTMLElement, id: string): FleetPanel {
  const part = (name: string): HTMLElement => dom.part(card, name);
  const rows = new Map<string, HTMLElement>();
  const blocks = new Map<string, FlowBlock>();
  /** The ops that were pressed and that the hub has yet to answer, by place. */
  const starting = new Map<string, string>();
  let computer: ComputerView;
  let view: FleetView | undefined;
  let heardAt = 0;
  let isHubSilent = false;
  let turn: Promise<unknown> = Promise.resolve();
  let timer: ReturnType<typeof setTimeout> | undefined;

  const isListable = ({ state, switches }: ComputerView): boolean =>
    state === "online" && (switches.sandboxes === "on" || switches.shell === "on");

  function runningAt(place: string): string | undefined {
    const flow = blocks.get(place)?.shown;
    return starting.get(place) ?? (flow?.state === "running" ? flow.op : undefined);
  }

  /** One request at a time, so that an older answer never covers a newer one. */
  function ask(request: Pick<FleetRequest, "refresh" | "start" | "dismiss"> = {}): Promise<void> {
    const asked = turn.then(async () => {
      const known = Object.fromEntries([...blocks.values()].map(({ shown }) => [shown.id, shown.count]));
      view = await api.ask({ action: "fleet", id, known, ...request });
      heardAt = Date.now();
      isHubSilent = false;
      const { flows } = view;
      keepingFocus(() => drawFlows(flows));
    });
    turn = asked.catch(() => {}).then(schedule);
    return asked.finally(draw);
  }

  function schedule(): void {
    clearTimeout(timer);
    const isBusy = !isHubSilent && (view?.looking || view?.flows.some(({ state }) => state === "running"));
    timer = setTimeout(poll, isBusy ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  /** Each poll may run `docker` on the computer, so only a card that is in sight, or nearly, asks. */
  function poll(): void {
    if (!card.isConnected) return;
    const { top, bottom } = card.getBoundingClientRect();
    const inSight = !document.hidden && bottom > -innerHeight && top < 2 * innerHeight;
    if (!inSight || (view && !isListable(computer) && blocks.size === 0)) return schedule();
    ask().catch(markStale);
  }

  function markStale(): void {
    isHubSilent = true;
    // A card that was just added has had no update yet.
    if (timer) draw();
  }

  /** Focus that a redraw takes away goes to the panel's heading, or to the card's if the panel goes too. */
  function keepingFocus(change: () => void): void {
    const hadFocus = part("fleet").contains(document.activeElement);
    change();
    const focused = document.activeElement;
    if (hadFocus && (!card.contains(focused) || focused?.closest("[hidden]")))
      part(part("fleet").hidden ? "name" : "fleet-title").focus({ preventScroll: true });
  }

  function drawFlows(flows: FlowView[]): void {
    for (const [place, block] of blocks) {
      // A hub that has just started learns of flows at its first look.
      if (view?.looking) break;
      if (flows.some((flow) => placeOf(flow) === place) || block.shown.message === FORGOTTEN) continue;
      if (block.shown.state === "running") block.update({ ...block.shown, state: "unknown", message: FORGOTTEN });
      else removeBlock(place);
    }
    for (const flow of flows) (blocks.get(placeOf(flow)) ?? addBlock(flow)).update(flow, awaitsOwner(flow, computer));
  }

  function addBlock(flow: FlowView): FlowBlock {
    const block = createFlowBlock(flow, () =>
      dom.attempt(part("fleet-error"), async () => {
        await ask({ dismiss: block.shown.id });
        if (!view?.flows.some((other) => placeOf(other) === placeOf(flow)))
          keepingFocus(() => removeBlock(placeOf(flow)));
      }),
    );
    blocks.set(placeOf(flow), block);
    part("flows").prepend(block.element);
    // A hidden element can't be scrolled to its last line.
    part("fleet").hidden = false;
    return block;
  }

  function removeBlock(place: string): void {
    blocks.get(place)?.element.remove();
    blocks.delete(place);
  }

  const forbidden = (op: string): string | undefined =>
    isHubSilent ? "The hub is not answering." : whyForbidden(op, computer);

  function draw(): void {
    keepingFocus(() => {
      const listable = isListable(computer);
      // Flows stay on show even when the computer has gone.
      part("fleet").hidden = !listable && blocks.size === 0;
      for (const name of ["sandboxes", "refresh", "fleet-note", "fleet-age", "fleet-why"])
        part(name).hidden = !listable;
      const { listing, follows = false, looking = true, problem } = view ?? {};
      const barred = forbidden("logs");
      const age = listing ? listing.msAgo + Date.now() - heardAt : 0;
      const isLive = follows && !problem && !barred && age < 15_000;
      const freshness = isLive ? "Live" : `Listed ${ago(age)}`;
      dom.setText(part("fleet-age"), looking && !barred ? "Looking…" : listing ? freshness : "");
      disableFor(part("refresh"), barred ?? (looking ? "Looking…" : undefined));
      dom.say(
        part("fleet-note"),
        barred ?? problem ?? (listing?.sandboxes.length === 0 ? "None on this computer." : ""),
      );
      drawRows(listing?.sandboxes ?? []);
      const reasons = new Set([forbidden("update"), forbidden("remove")].filter((why) => why && why !== barred));
      const why = `Some buttons are greyed: ${[...reasons].join(" ")}`;
      dom.setText(part("fleet-why"), rows.size > 0 && reasons.size > 0 ? why : "");
    });
  }

  function drawRows(sandboxes: Sandbox[]): void {
    for (const [slug, row] of rows) {
      if (sandboxes.some((sandbox) => sandbox.slug === slug)) continue;
      row.remove();
      rows.delete(slug);
    }
    let previous: HTMLElement | undefined;
    for (const sandbox of sandboxes) {
      previous = rows.get(sandbox.slug) ?? addRow(sandbox.slug, previous);
      drawRow(previous, sandbox);
    }
  }

  function drawRow(row: HTMLElement, sandbox: Sandbox): void {
    const { slug, running, image, tunnelRunning, interrupted } = sandbox;
    const state = running ? (tunnelRunning === false ? "Running, tunnel stopped" : "Running") : "Stopped";
    dom.setText(dom.part(row, "state"), state);
    dom.part(row, "state").dataset.live = String(running);
    dom.setText(dom.part(row, "image"), image);
    const busy = runningAt(placeOf({ op: "update", slug })) ?? (view?.follows ? sandbox.busy : undefined);
    const advice = whyNotNow("update", sandbox, busy) ?? (interrupted === undefined ? "" : INTERRUPTED);
    dom.say(dom.part(row, "advice"), advice, advice === INTERRUPTED ? "bad" : "plain");
    const buttons = [...row.querySelectorAll("button")];
    for (const button of buttons) {
      const op = button.dataset.op ?? "";
      const reading = op === "logs" && runningAt(placeOf({ op, slug })) ? "Reading the log…" : undefined;
      disableFor(button, forbidden(op) ?? reading ?? whyNotNow(op, sandbox, busy));
    }
    const [start, stop] = buttons as unknown as [HTMLElement, HTMLElement];
    const [offered, withdrawn] = running ? [stop, start] : [start, stop];
    offered.hidden = false;
    if (document.activeElement === withdrawn) offered.focus();
    withdrawn.hidden = true;
  }

  function addRow(slug: string, after: HTMLElement | undefined): HTMLElement {
    const row = dom.clone("sandbox");
    dom.setText(dom.part(row, "slug"), slug);
    for (const button of row.querySelectorAll("button")) {
      const op = button.dataset.op ?? "";
      button.setAttribute("aria-label", titleOf(op, slug));
      button.onclick = ({ detail: clicks }) => {
        // A quick flow may be over before a double click's second half.
        if (!isDisabled(button) && clicks < 2) dom.attempt(part("fleet-error"), () => run(op, slug));
      };
    }
    if (after) after.after(row);
    else part("sandboxes").prepend(row);
    rows.set(slug, row);
    return row;
  }

  async function run(op: string, slug: string): Promise<void> {
    const question = questionFor(op, slug, id);
    const answer = question ? await dom.confirm(question) : {};
    // The button that the dialog would go back to may have gone meanwhile.
    if (question && !rows.has(slug)) part(part("fleet").hidden ? "name" : "fleet-title").focus();
    if (!answer) return;
    const place = placeOf({ op, slug });
    starting.set(place, op);
    draw();
    try {
      await ask({ start: { op, slug, ...answer } });
      blocks.get(place)?.element.scrollIntoView({ block: "nearest" });
    } finally {
      starting.delete(place);
      draw();
    }
  }

  part("refresh").onclick = () => {
    if (!isDisabled(part("refresh"))) dom.attempt(part("fleet-error"), () => ask({ refresh: true }));
  };
  return {
    markStale,
    update(latest) {
      const isNews =
        !timer || isHubSilent || isListable(latest) !== isListable(computer) || latest.paused !== computer.paused;
      computer = latest;
      isHubSilent = false;
      draw();
      if (!isNews) return;
      clearTimeout(timer);
      timer = setTimeout(poll);
    },
  };
}
