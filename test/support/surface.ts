import { once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { WebSocket } from "ws";
import { computer } from "./agent.js";

// Reads what a built package offers to other programs, as lists of facts. A later build may only add to each list.

export async function readExports(packageFolder, exportsField) {
  const facts = [];
  for (const entry of [".", "./ports", "./testing"]) {
    const values = await import(pathToFileURL(join(packageFolder, exportsField[entry].default)).href);
    facts.push(...Object.entries(values).map(([name, value]) => `${entry} ${name}: ${typeof value}`));
  }
  return facts;
}

export async function readCommands() {
  const { stdout } = await computer().cli("--help");
  const [usage] = stdout.split("Examples:");
  return [...usage.matchAll(/^ {2}intentic-host ([a-z]+(?: [a-z]+)?)(.*)$/gm)].flatMap(([, command, rest]) => [
    `${command}: ${rest.match(/<.+?>/g)?.length ?? 0} required`,
    ...[...rest.matchAll(/\[(\S+?)( \S+?)?\]/g)].flatMap(([, names, value]) =>
      names.split(",").map((name) => `${command} ${name.startsWith("-") ? name : "[VALUE]"}${value ? " VALUE" : ""}`),
    ),
  ]);
}

/** Each key with the type of its value, such as `status.links[].id: string`. */
function keysOf(name, value) {
  if (Array.isArray(value)) return [`${name}: array`, ...value.flatMap((item) => keysOf(`${name}[]`, item))];
  if (value === null) return [];
  if (typeof value !== "object") return [`${name}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, inner]) => keysOf(`${name}.${key}`, inner));
}

/** The built hub and agent in one throw-away home, paired as "laptop", with commands, writing and sandboxes allowed. */
export async function hubAndAgent(options = {}) {
  const machine = computer(options);
  const succeed = async (...args) => {
    const { code, stdout, stderr } = await machine.cli(...args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const hub = machine.start(["hub", "--port", "0"]);
  await expect.poll(() => hub.output.stdout).toMatch(/listening on \S+\s/);
  const [, url] = /listening on (\S+)/.exec(hub.output.stdout);
  const tokens = {
    bridge: await succeed("hub", "token", "bridge"),
    owner: /[\w-]+$/.exec(await succeed("hub", "token", "owner"))[0],
  };
  const post = (path, token, body) =>
    fetch(url + path, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
  const mcp = async (method, params = {}) =>
    (await (await post("/mcp/hosts/laptop", tokens.bridge, { jsonrpc: "2.0", id: 1, method, params })).json()).result;

  await succeed(...(await succeed("hub", "pair", "laptop")).split(" ").slice(1), "--no-autostart");
  const allowed = ["--allow=shell", "--allow=write", "--allow=sandboxes"];
  await succeed("hub", "grant", "laptop", ...allowed, "--folder", machine.folder);
  const call = (name, args = {}) => mcp("tools/call", { name, arguments: args });
  return { ...machine, url, tokens, succeed, post, mcp, call };
}

export async function readJsonKeys({ call, succeed, start, folder }) {
  await call("write_file", { path: "a.txt", content: "one" });
  await call("write_file", { path: "a.txt", content: "two" });
  await call("undo_change");
  await call("move_file", { from: "a.txt", to: "b.txt" });
  await call("run_command", { command: "exit 3" });
  await succeed("limit", "--deny", "control", "--folder", folder, "--hide", ".env*");
  await succeed("pause", "--for", "1h");
  const printed = {
    status: JSON.parse(await succeed("status", "--json")),
    changes: JSON.parse(await succeed("changes", "--json")),
    "hub list": JSON.parse(await succeed("hub", "list", "--json")),
    audit: (await succeed("audit", "--json")).split("\n").map((line) => JSON.parse(line)),
  };
  await succeed("resume");
  const trying = start(["try", "--json"]);
  await expect.poll(() => trying.output.stdout).toContain("\n");
  const all = { ...printed, try: JSON.parse(trying.output.stdout) };
  return [...new Set(Object.entries(all).flatMap(([command, value]) => keysOf(command, value)))];
}

export async function readRoutes({ url, tokens, post }) {
  const facts = [];
  async function note(name, request) {
    const response = await request;
    const [type] = (response.headers.get("content-type") ?? "").split(";");
    const body = await response.text();
    const json = type === "application/json" ? JSON.parse(body) : null;
    facts.push(`${name}: ${response.status} ${type}`, ...keysOf(`${name} `, json));
    return json;
  }
  const owner = (body) => note(`POST /owner ${body.action}`, post("/owner", tokens.owner, body));
  const ping = { jsonrpc: "2.0", id: 1, method: "ping" };

  await note("GET /", fetch(url));
  await note("POST /mcp/hosts/NAME", post("/mcp/hosts/laptop", tokens.bridge, ping));
  await note("POST /mcp/hosts/NAME without its token", post("/mcp/hosts/laptop", "wrong", ping));
  await note("POST /owner without its token", post("/owner", "wrong", { action: "list" }));
  await owner({ action: "grant", id: "laptop", switches: { sandboxes: "off" } });
  const flow = { id: "laptop", flow: { op: "logs", slug: "web" } };
  await note("POST /owner/flow", post("/owner/flow", tokens.owner, flow));
  await owner({ action: "list" });
  const { command } = await owner({ action: "pair", id: "desktop" });
  const headers = { "x-intentic-pair": /--pair[ =](\S+)/.exec(command)[1] };
  await note("POST /system/hosts/enroll", fetch(`${url}/system/hosts/enroll`, { method: "POST", headers }));
  await owner({ action: "sandboxes", id: "desktop" });
  await owner({ action: "revoke", id: "desktop" });
  await owner({ action: "newBridgeToken" });
  await owner({ action: "newOwnerToken" });

  const socket = new WebSocket(`${url.replace("http", "ws")}/system/hosts/connect`);
  const [[upgrade]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  socket.terminate();
  return [...new Set(facts), `GET /system/hosts/connect: ${upgrade.statusCode}`];
}

const alternatives = (schema) =>
  schema.anyOf ?? (Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : [schema]);

/** The ways in which the JSON Schema `today` refuses what `released` accepted. An unknown keyword must stay equal. */
export function narrowings(released, today, at) {
  if (today === undefined) return [`${at} is gone`];
  return alternatives(released).flatMap((old) => {
    const tries = alternatives(today).map((candidate) => keywordNarrowings(old, candidate, at));
    return tries.some((found) => found.length === 0) ? [] : tries.flat();
  });
}

function keywordNarrowings(old, today, at) {
  const accepts = (keyword, value) => {
    if (["description", "title", "$schema", "properties", "items"].includes(keyword)) return true;
    if (keyword === "required") return value.every((name) => old.required?.includes(name));
    if (keyword === "enum") return old.enum?.every((choice) => value.includes(choice));
    if (keyword === "type" && value === "number" && old.type === "integer") return true;
    if (/^(min|exclusiveMin)/.test(keyword)) return value <= old[keyword];
    if (/^(max|exclusiveMax)/.test(keyword)) return value >= old[keyword];
    return isDeepStrictEqual(value, old[keyword]);
  };
  return [
    ...Object.entries(today).flatMap(([keyword, value]) =>
      accepts(keyword, value) ? [] : [`${at} has a narrower ${keyword}`],
    ),
    ...Object.entries(old.properties ?? {}).flatMap(([name, inner]) =>
      narrowings(inner, today.properties?.[name], `${at}.${name}`),
    ),
    ...(today.items ? narrowings(old.items ?? {}, today.items, `${at}[]`) : []),
  ];
}
