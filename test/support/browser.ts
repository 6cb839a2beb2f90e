import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { isAlive, put, scratch, which } from "./machine.js";
import { offlineChromiumScript } from "./offline-chromium.js";
import { realHost } from "./real-host.js";

export const BROWSING = { shell: "on", screen: "on", control: "on" };

/** An environment whose browser is a Chromium that looks up no name and reaches nothing but loopback. */
export function offlineChromium() {
  return {
    INTENTIC_HOST_BROWSER: put(join(scratch(), "offline chromium"), offlineChromiumScript(which("chromium")), {
      mode: 0o755,
    }),
  };
}

/** Serves pages on loopback. A page is HTML, or a request handler. `other` is the same server as another site. */
export async function serveSite(pages = {}) {
  const server = createServer((request, response) => {
    const page = pages[new URL(request.url, "http://site").pathname];
    response.setHeader("content-type", "text/html; charset=utf-8");
    if (typeof page === "function") page(request, response);
    else response.writeHead(page === undefined ? 404 : 200).end(page ?? "<title>Missing</title>No such page");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const { port } = server.address();
  return { pages, url: `http://127.0.0.1:${port}`, other: `http://localhost:${port}` };
}

export function refIn({ text }, element) {
  const line = text
    .split("\n")
    .find((candidate) => candidate.replace(/^\[e\d+\] /, "").startsWith(element) && candidate.startsWith("[e"));
  if (!line) throw new Error(`No ${element} in:\n${text}`);
  return /e\d+/.exec(line)[0];
}

/** A listing's element lines without their refs. */
export const elementsIn = ({ text }) => text.split("\n").flatMap((line) => /^\[e\d+\] (.*)/.exec(line)?.[1] ?? []);

/** The running processes whose command line names a profile under this state folder. */
export function browserProcesses(stateDir) {
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((name) => ({ pid: Number(name), command: commandOf(name) }));
  return all.filter(({ pid, command }) => command.includes(`--user-data-dir=${stateDir}`) && isAlive(pid));
}

/** A host on real Chromium, and a site for it. */
export async function browsingHost(pages = {}, options = {}) {
  const site = await serveSite(pages);
  const host = realHost({ scopes: BROWSING, ...options, env: { ...offlineChromium(), ...options.env } });
  return {
    ...host,
    site,
    open: (path) => host.call("browser_open", { url: path.startsWith("/") ? site.url + path : path }),
    click: (listing, element, more = {}) => host.call("browser_click", { ref: refIn(listing, element), ...more }),
    fill: (listing, element, text, more = {}) =>
      host.call("browser_fill", { ref: refIn(listing, element), text, ...more }),
    read: async () => (await host.call("browser_read")).text,
  };
}
