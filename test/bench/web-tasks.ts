import { strict as assert } from "node:assert";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { offlineChromiumScript } from "../support/offline-chromium.js";
import { onPath, stdioClient, withAgent } from "./rig.js";

const page = (title, body) => `<!doctype html><title>${title}</title><link rel="icon" href="data:,">
  <header><a href="/">Shop</a><nav><a href="/products">Products</a> <a href="/cart">Cart</a> <a href="/help">Help</a></nav></header>
  <main><h1>${title}</h1>${body}</main><footer><p>Prices include tax.</p><a href="/terms">Terms</a></footer>`;

const PAGES = {
  "/login": page(
    "Sign in",
    `<form method="post" action="/account"><label>Email <input name="email"></label>
     <label>Password <input name="password" type="password"></label><button>Sign in</button></form>`,
  ),
  "/account": page("Account", "<p>Welcome back, Ann.</p><button>Sign out</button>"),
  "/cart": page(
    "Cart",
    `<p>1 teapot, 24 euros</p><button id="order">Order</button>
     <script>order.onclick = async () => (await (await fetch("/api/order")).json()).order.id;</script>`,
  ),
};

const ours = (text, name) => new RegExp(`\\b(e\\d+)\\b.*${name}`).exec(text)[1];
const theirs = (text, name) => new RegExp(`${name}.*\\[ref=(\\w+)\\]`).exec(text)[1];
const LOGIN = { Email: "ann@example.com", Password: "correct horse" };

/** The shortest way through each task with either server. It ends with the answers that must show the result. */
const TASKS = {
  "Sign in through a form": {
    path: "/login",
    shows: [/Welcome back, Ann/],
    async ours(call, url) {
      const listing = await call("browser_open", { url });
      const fields = Object.entries(LOGIN).map(([name, text]) => ({ ref: ours(listing, `"${name}"`), text }));
      return call("browser_fill", { fields, submit: true });
    },
    async theirs(call, url) {
      await call("browser_navigate", { url });
      const listing = await call("browser_snapshot", {});
      const [email, password] = Object.keys(LOGIN).map((name) => theirs(listing, `textbox "${name}"`));
      await call("browser_type", { target: email, text: LOGIN.Email });
      await call("browser_type", { target: password, text: LOGIN.Password, submit: true });
      return call("browser_snapshot", {});
    },
  },
  "Find the error behind a broken button": {
    path: "/cart",
    shows: [/500/, /reading 'id'/],
    ours: async (call, url) => call("browser_click", { ref: ours(await call("browser_open", { url }), '"Order"') }),
    async theirs(call, url) {
      await call("browser_navigate", { url });
      await call("browser_click", { target: theirs(await call("browser_snapshot", {}), 'button "Order"') });
      return call("browser_console_messages", { level: "error" });
    },
  },
};

async function measure(send, steps, url, shows) {
  const cost = { calls: 0, bytes: 0 };
  const call = async (name, args) => {
    const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } };
    const answer = await send(request);
    cost.calls++;
    cost.bytes += Buffer.byteLength(JSON.stringify(request) + JSON.stringify(answer));
    return answer.result.content.map(({ text }) => text).join("\n");
  };
  const last = await steps(call, url);
  for (const pattern of shows) assert.match(last, pattern);
  return `${cost.calls} | ${cost.bytes.toLocaleString("en")}`;
}

/** Table rows for two jobs in a browser, beside Playwright's MCP server if `playwright-mcp` is on PATH. */
export async function webRows(program) {
  if (!onPath("chromium")) return [];
  const server = createServer(({ url }, response) =>
    response.writeHead(url in PAGES ? 200 : 500, { "content-type": "text/html" }).end(PAGES[url] ?? "{}"),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  const prepare = ({ home, env }) =>
    writeFileSync((env.INTENTIC_HOST_BROWSER = join(home, "browser")), offlineChromiumScript(onPath("chromium")), {
      mode: 0o755,
    });
  const scopes = { shell: "on", screen: "on", control: "on" };
  return withAgent(program, { scopes, prepare }, async ({ sandbox, start, env }) => {
    const flags = ["--headless", "--isolated", "--executable-path", env.INTENTIC_HOST_BROWSER];
    const command = ["playwright-mcp", ...flags, ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
    const peer = onPath(command[0]) && (await stdioClient(start(command, ["pipe", "pipe", "ignore"])));
    const rows = [];
    for (const [task, { path, shows, ...steps }] of Object.entries(TASKS)) {
      const url = `http://127.0.0.1:${server.address().port}${path}`;
      const own = await measure((request) => sandbox.client.mcp(request), steps.ours, url, shows);
      rows.push(
        `| ${task} | ${own} | ${peer ? await measure(peer.send, steps.theirs, url, shows) : "not measured |"} |`,
      );
    }
    return rows;
  }).finally(() => server.close().closeAllConnections());
}
