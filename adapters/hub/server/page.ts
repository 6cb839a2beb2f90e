import { createHash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { markup } from "../page/markup.js";
import { createApi } from "../page/api.js";
import { createCard } from "../page/card.js";
import { createConfigPanel } from "../page/config-panel.js";
import { createDom } from "../page/dom.js";
import { createFleetPanel } from "../page/fleet-panel.js";
import { runPage, type Modules } from "../page/main.js";
import { STYLES } from "../page/styles.js";

// The browser gets the source text of these functions, which keeps the script typed and inside any bundle.
// So each file in page-script/ is one function that imports only types, and is handed whatever else it needs.
const modules: Modules = { createApi, createCard, createConfigPanel, createDom, createFleetPanel };
const script = `"use strict";(${runPage.toString()})({${Object.entries(modules)
  .map(([name, source]) => `${name}:${String(source)}`)
  .join(",")}})`;

const html = markup(STYLES, script);

const policy = [
  "default-src 'none'",
  `script-src ${hashSource(script)}`,
  `style-src ${hashSource(STYLES)}`,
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
