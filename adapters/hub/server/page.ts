import { createHash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { FOLDERS_LABEL, SWITCH_LABELS, SWITCHES, type Switch } from "../../protocol/contract.js";
import cardMarkup from "../page/card.html?raw";
import clientsStyles from "../page/clients.css?raw";
import clients from "../page/clients.html?raw";
import config from "../page/config.html?raw";
import accessStyles from "../page/access.css?raw";
import fleetStyles from "../page/fleet.css?raw";
import fleet from "../page/fleet.html?raw";
import pageMarkup from "../page/index.html?raw";
import script from "../page/main.ts?script";
import sandbox from "../page/sandbox.html?raw";
import pageStyles from "../page/styles.css?raw";
import switchMarkup from "../page/switch.html?raw";

const styles = pageStyles + accessStyles + fleetStyles + clientsStyles;

const SWITCH_HINTS: Record<Switch, string> = {
  shell: "Reaches anything its user can, outside the folders too.",
  write: "Inside the folders only.",
  screen: "Screenshots, window titles and the clipboard.",
  control: "Can do anything its user can do by hand.",
  sandboxes: "Start, stop, update and roll back.",
  sandboxRemove: "Delete a sandbox.",
};

/** Nothing is escaped, so this is for constants only. The page's script shows what computers send, as text. */
const fillSlots = (markup: string, values: Record<string, string>): string =>
  markup.replace(/\{\{\s*(\w+)\s*\}\}/g, (slot, name: string) => values[name] ?? slot);

const card = fillSlots(cardMarkup, {
  fleet,
  config,
  foldersLabel: FOLDERS_LABEL,
  switches: SWITCHES.map((name) =>
    fillSlots(switchMarkup, { name, label: SWITCH_LABELS[name], hint: SWITCH_HINTS[name] }),
  ).join(""),
});

const html = fillSlots(pageMarkup, {
  style: `<style>${styles}</style>`,
  script: `<script>${script}</script>`,
  card,
  clients,
  sandbox,
});

const policy = [
  "default-src 'none'",
  `script-src ${hashSource(script)}`,
  `style-src ${hashSource(styles)}`,
  "connect-src 'self'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

/** The page holds no data. It asks for that with the owner's token. */
export function sendPage(response: ServerResponse): void {
  response
    .writeHead(200, {
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": policy,
      "referrer-policy": "same-origin",
    })
    .end(html);
}

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}
