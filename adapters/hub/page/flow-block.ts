import type { FlowView } from "../api/fleet-api.js";
import * as dom from "./dom.js";
import { ago, titleOf } from "./fleet-words.js";

const TONES = { running: "plain", ok: "good", failed: "bad", unknown: "plain" } as const;

export interface FlowBlock {
  element: HTMLElement;
  shown: FlowView;
  update(flow: FlowView, awaitsOwner?: boolean): void;
}

/** One flow's outcome and output. It is changed in place, so that focus and scrolling survive. */
export function createFlowBlock(first: FlowView, onDismiss: () => void): FlowBlock {
  const element = dom.clone("flow");
  const part = (name: string): HTMLElement => dom.part(element, name);
  const output = dom.part<HTMLDetailsElement>(element, "output");
  const lines = part("flow-lines");
  const block: FlowBlock = { element, shown: { ...first, id: "" }, update };

  function update(flow: FlowView, awaitsOwner = false): void {
    const { op, slug, state } = flow;
    const isNew = flow.id !== block.shown.id;
    const had = isNew ? 0 : block.shown.count;
    // A restarted hub has lost the lines that are on show.
    const { count, kept } = flow.count < had ? block.shown : flow;
    block.shown = { ...flow, count, kept };
    if (isNew) {
      lines.replaceChildren();
      // The output of a change that went well some time ago is rarely wanted.
      output.open ||= state !== "ok" || op === "logs" || flow.startedMsAgo < 60_000;
    }
    element.dataset.state = state;
    dom.setText(part("flow-title"), titleOf(op, slug));
    dom.setText(part("flow-origin"), `Started ${ago(flow.startedMsAgo)}${flow.byTool ? " by an MCP client" : ""}`);
    const progress = awaitsOwner ? "Waiting for the computer's owner to approve it…" : "Running…";
    dom.say(part("flow-outcome"), state === "running" ? progress : flow.message, TONES[state]);
    part("dismiss").setAttribute("aria-label", `Dismiss ${titleOf(op, slug)}`);
    part("dismiss").hidden = state === "running";
    output.hidden = count === 0;
    const size = kept < count ? `the last ${kept} of ${count} lines` : count === 1 ? "1 line" : `${count} lines`;
    dom.setText(part("output-title"), `Output, ${size}`);
    if (count <= had) return;

    const following = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 24;
    for (const textContent of flow.lines.slice(had - count))
      lines.append(Object.assign(document.createElement("div"), { textContent }));
    for (let excess = lines.childElementCount - kept; excess > 0; excess--) lines.firstElementChild?.remove();
    if (following) lines.scrollTop = lines.scrollHeight;
  }

  part("dismiss").onclick = onDismiss;
  return block;
}
