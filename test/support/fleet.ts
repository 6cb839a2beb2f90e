import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { put } from "./machine.js";

export const WEB = "intentic-sandbox-web";
export const WEB_TUNNEL = "intentic-sandbox-tunnel-web";
export const HASH = "ab12".repeat(16);
export const FLEET_ON = { sandboxes: "on", sandboxRemove: "on" };

export async function collect(frames) {
  const all = [];
  for await (const frame of frames) all.push(frame);
  return all;
}

export const linesOf = (frames) => frames.filter(({ kind }) => kind === "line").map(({ text }) => text);

/** The outcome lines of the calls to one tool. */
export const outcomesOf = (audit, tool = "swap_sandbox") =>
  audit.filter((entry) => entry.tool === tool && entry.phase !== "start");

/** An in-memory host with the sandboxes "web", which has a tunnel, and "db". */
export function memoryFleet(options = {}) {
  const host = createHarness({ scopes: FLEET_ON, ...options });
  const { docker, ic } = host.memory.fleet;
  for (const name of [WEB, WEB_TUNNEL, "intentic-sandbox-db"]) docker.add(name);
  return {
    ...host,
    docker,
    ic,
    flow: (input) => collect(host.session.runFlow(input)),
    /** Waits for the nth `ic` to start. */
    async started(count = 1) {
      await expect.poll(() => ic.runs.length, { interval: 2 }).toBe(count);
      return ic.runs.at(-1);
    },
    /** Another process on the same state folder. */
    beside() {
      const { flowBook, docker: sameDocker, ic: sameIc, clock } = host.ports;
      return createHarness({ scopes: FLEET_ON, ports: { flowBook, docker: sameDocker, ic: sameIc, clock } });
    },
  };
}

/** Installs a shell script as `ic`. In it, `pause` waits for `proceed()`, or for the test's end. */
export function scriptIc(home, body) {
  const at = (name) => join(home, name);
  const preamble = `echo "$*" >> '${at("ic-calls")}'\npause() { while [ ! -e '${at("proceed")}' ] && [ -d '${home}' ]; do sleep 0.05; done; }`;
  put(at(".intentic/ic/bin/ic"), `#!/bin/sh\n${preamble}\n${body}\n`, { mode: 0o755 });
  const proceed = () => void put(at("proceed"), "");
  onTestFinished(proceed);
  return {
    proceed,
    calls: () => (existsSync(at("ic-calls")) ? readFileSync(at("ic-calls"), "utf8").trim().split("\n") : []),
  };
}
