import type { FlowFrame, Sandbox, ComputerView } from "../api/owner-api.js";
import * as api from "./api.js";
import * as dom from "./dom.js";

const KEPT_LINES = 2000;

export interface FleetPanel {
  update(computer: ComputerView): void;
}

/** The part of a card that lists the computer's sandboxes and shows a flow as it runs. */
export function createFleetPanel(card: HTMLElement, id: string): FleetPanel {
  const part = (name: string): HTMLElement => dom.part(card, name);
  const lines = part("flow-lines");
  const outcome = part("flow-outcome");
  const rows = new Map<string, HTMLElement>();
  let listable = false;
  let flowRunning = false;
  let latestListing = 0;

  function update({ state, switches }: ComputerView): void {
    const wasListable = listable;
    listable = state === "online" && (switches.sandboxes === "on" || switches.shell === "on");
    // A flow's output stays on show even when the computer has gone.
    part("fleet").hidden = !listable && part("flow").hidden;
    part("sandboxes").hidden = part("refresh").hidden = part("fleet-note").hidden = !listable;
    // Each listing is a line in the computer's audit log, so it is not polled.
    if (listable && !wasListable) void list();
  }

  async function list(): Promise<void> {
    const thisListing = (latestListing += 1);
    dom.say(part("fleet-note"), rows.size === 0 ? "Looking…" : "");
    const { sandboxes, problem } = await api.ask({ action: "sandboxes", id }).then(
      (answer) => ({ ...answer, problem: undefined }),
      (error: Error) => ({ sandboxes: [] as Sandbox[], problem: error.message }),
    );
    if (thisListing !== latestListing) return;
    dom.say(part("fleet-note"), problem ?? (sandboxes.length === 0 ? "None on this computer." : ""));
    for (const [slug, row] of rows) {
      if (sandboxes.some((sandbox) => sandbox.slug === slug)) continue;
      if (row.contains(document.activeElement)) part("refresh").focus();
      row.remove();
      rows.delete(slug);
    }
    for (const sandbox of sandboxes) drawRow(sandbox);
  }

  function drawRow({ slug, running, image, tunnelRunning, interrupted }: Sandbox): void {
    const row = rows.get(slug) ?? addRow(slug);
    const state = running ? (tunnelRunning === false ? "Running, tunnel stopped" : "Running") : "Stopped";
    dom.setText(
      dom.part(row, "state"),
      interrupted ? `${state}. An update was interrupted: Update restores it` : state,
    );
    dom.part(row, "state").dataset.live = String(running);
    dom.setText(dom.part(row, "image"), image);
    const [start, stop] = row.querySelectorAll("button") as unknown as [HTMLElement, HTMLElement];
    const [offered, withdrawn] = running ? [stop, start] : [start, stop];
    offered.hidden = false;
    if (document.activeElement === withdrawn) offered.focus();
    withdrawn.hidden = true;
  }

  function addRow(slug: string): HTMLElement {
    const row = dom.clone("sandbox");
    dom.setText(dom.part(row, "slug"), slug);
    for (const button of row.querySelectorAll("button")) {
      const title = `${button.textContent} ${slug}`;
      button.setAttribute("aria-label", title);
      button.onclick = () => {
        if (!flowRunning) void run(button.dataset.op ?? "", slug, title);
      };
    }
    part("sandboxes").append(row);
    rows.set(slug, row);
    return row;
  }

  async function run(op: string, slug: string, title: string): Promise<void> {
    const questions: Record<string, dom.Question> = {
      remove: {
        question: `Remove ${slug}?`,
        consequence: `This deletes the sandbox from ${id}. It cannot be undone from here.`,
        yes: "Remove",
      },
      rebuild: {
        question: `Rebuild ${slug}?`,
        consequence: "The sandbox is rebuilt from the overlay with this hash.",
        yes: "Rebuild",
        needsHash: true,
      },
    };
    const answer = questions[op] ? await dom.confirm(questions[op]) : {};
    if (!answer) return;
    setRunning(true);
    part("flow").hidden = false;
    dom.setText(part("flow-title"), title);
    lines.replaceChildren();
    dom.say(outcome, "Running…");
    outcome.scrollIntoView({ block: "nearest" });
    await api
      .runFlow(id, { op, slug, ...answer }, showFrames)
      .catch((error: Error) => dom.say(outcome, error.message, "bad"));
    setRunning(false);
    if (listable) await list();
  }

  // Not `disabled`, which would throw keyboard focus back to the top of the page.
  function setRunning(running: boolean): void {
    flowRunning = running;
    for (const button of part("sandboxes").querySelectorAll("button"))
      button.setAttribute("aria-disabled", String(running));
  }

  function showFrames(frames: FlowFrame[]): void {
    const following = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 24;
    for (const frame of frames) {
      if (frame.kind === "line")
        lines.append(Object.assign(document.createElement("div"), { textContent: frame.text }));
      else dom.say(outcome, frame.message, frame.kind === "result" ? "good" : "bad");
    }
    const excess = lines.childElementCount - KEPT_LINES;
    if (excess > 0) {
      for (const line of [...lines.children].slice(0, excess)) line.remove();
      dom.setText(lines.firstElementChild as HTMLElement, "[earlier lines are not shown]");
    }
    if (following) lines.scrollTop = lines.scrollHeight;
  }

  part("refresh").onclick = () => void list();
  return { update };
}
