import { BRIDGE_CLIENT, type ClientView } from "../api/clients.js";
import type { OwnerAnswers } from "../api/owner-api.js";
import * as api from "./api.js";
import * as tokens from "./client-tokens.js";
import * as dom from "./dom.js";

type List = OwnerAnswers["list"] | undefined;

/** Keeps one element for each key, in place, so that focus and ticks survive a refresh. */
function keyed(parent: HTMLElement, keys: string[], create: (key: string) => HTMLElement): HTMLElement[] {
  const children = [...parent.children] as HTMLElement[];
  for (const child of children.filter(({ dataset }) => !keys.includes(dataset.key ?? ""))) {
    if (child.contains(document.activeElement)) dom.part(document, "clients-title").focus();
    child.remove();
  }
  return keys.map((key) => {
    const child = children.find(({ dataset }) => dataset.key === key) ?? parent.appendChild(create(key));
    child.dataset.key = key;
    return child;
  });
}

/** Every token that an MCP client can hold. Returns the function that draws it. */
export function createClientsPanel(queueChange: api.QueueChange): (list: List) => void {
  const part = (name: string): HTMLElement => dom.part(document, name);
  const note = part("clients-note");
  const name = dom.part<HTMLInputElement>(document, "client-name");
  let list: List;
  let onShow: { id: string; bridgeToken?: string } | undefined;

  function createRow(id: string): HTMLElement {
    const row = dom.clone("client");
    const client = list?.clients.find((one) => one.id === id) as ClientView;
    const revoke = dom.part(row, "revoke-client");
    dom.setText(dom.part(row, "client-title"), client.allComputers ? "Bridge token" : client.name);
    revoke.setAttribute("aria-label", `Revoke token ${client.name}`);
    dom.onPress(revoke, note, async () => {
      const consequence = "Its token stops working at once, and its running calls are stopped. Other tokens go on.";
      if (await dom.confirm({ question: `Revoke ${client.name}?`, consequence, yes: "Revoke" }))
        await queueChange(() => api.ask({ action: "revokeClient", name: id }));
    });
    return row;
  }

  function createChoice(id: string): HTMLElement {
    const label = document.createElement("label");
    label.append(Object.assign(document.createElement("input"), { type: "checkbox", value: id }), id);
    return label;
  }

  function drawToken(): void {
    const fresh = tokens.fresh(onShow?.id);
    const token = fresh?.token ?? (onShow?.bridgeToken === list?.bridgeToken ? onShow?.bridgeToken : undefined);
    dom.setHidden(part("fresh-token"), !token, part("clients-title"));
    dom.setText(part("token"), token ?? "");
    dom.setText(
      part("token-for"),
      fresh ? `The token for ${fresh.client.name}. Copy it now: it is shown once.` : "This token opens every computer.",
    );
  }

  function show(what: typeof onShow): void {
    onShow = what;
    drawToken();
    part("copy-token").focus();
  }

  dom.onPress(part("add-client"), note, async () => {
    const ticked = [...part("choices").querySelectorAll<HTMLInputElement>(":checked")];
    const computers = ticked.map(({ value }) => value);
    show({ id: await queueChange(() => tokens.make(name.value, computers)) });
    name.value = "";
    for (const box of ticked) box.checked = false;
  });
  dom.onPress(part("new-token"), note, async () => {
    const consequence = "It opens every computer. An older bridge token stops working at once; named tokens go on.";
    if (!(await dom.confirm({ question: "Replace the bridge token?", consequence, yes: "Replace" }))) return;
    const { token } = await queueChange(() => api.ask({ action: "newBridgeToken" }));
    show({ id: BRIDGE_CLIENT, bridgeToken: token });
  });
  part("show-bridge").onclick = () => show({ id: BRIDGE_CLIENT, bridgeToken: list?.bridgeToken ?? undefined });
  part("hide-token").onclick = () => show(undefined);
  dom.copyOnClick(part("copy-token"), part("token"));

  return (latest) => {
    list = latest;
    tokens.follow(list?.clients);
    if (!list) {
      onShow = undefined;
      dom.say(note, "");
    }
    const { clients = [], computers = [] } = list ?? {};
    const rows = keyed(
      part("client-rows"),
      clients.map(({ id }) => id),
      createRow,
    );
    for (const [at, { allComputers, computers: opened, lastUsed }] of clients.entries()) {
      const opens = allComputers ? "every computer" : opened.join(", ") || "nothing: its computers were revoked";
      dom.setText(dom.part(rows[at] as HTMLElement, "opens"), `Opens ${opens}`);
      dom.setText(
        dom.part(rows[at] as HTMLElement, "used"),
        lastUsed ? `Last used ${dom.when(lastUsed)}` : "No use recorded",
      );
    }
    keyed(
      part("choices"),
      computers.map(({ id }) => id),
      createChoice,
    );
    drawToken();
    dom.setHidden(part("show-bridge"), !list?.bridgeToken, part("clients-title"));
    dom.setHidden(part("client-form"), computers.length === 0, part("clients-title"));
    dom.setHidden(part("clients"), !list, part("title"));
  };
}
