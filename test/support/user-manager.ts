import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { put, scratch } from "./machine.js";

/** Stands in for `systemctl --user`. It really starts and stops the unit's command, in an environment as bare as a manager's. */
const SYSTEMCTL = String.raw`
const fs = require("node:fs");
const { folder, home, failing, shown } = JSON.parse(fs.readFileSync(__dirname + "/manager.json", "utf8"));
const [scope, verb] = process.argv.slice(2);
fs.appendFileSync(folder + "/calls", verb + "\n");
if (scope !== "--user" || failing.includes(verb)) { console.error("Failed to " + verb + ": scripted"); process.exit(1); }
const unit = home + "/.config/systemd/user/intentic-host.service";
const pid = () => Number(fs.readFileSync(folder + "/pid", "utf8"));
const active = () => { try { return !/\) Z /.test(fs.readFileSync("/proc/" + pid() + "/stat", "utf8")); } catch { return false; } };
if (verb === "show-environment") console.log(shown ?? "HOME=$'" + home.replace(/['\\]/g, "\\$&") + "'");
if (verb === "is-active") process.exit(active() ? 0 : 3);
if ((verb === "stop" || verb === "restart") && active()) {
  process.kill(pid());
  for (let waited = 0; active() && waited < 10000; waited += 20) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
}
if (verb === "restart") {
  const line = /^ExecStart=(.*)$/m.exec(fs.readFileSync(unit, "utf8"))[1];
  const [file, ...args] = [...line.matchAll(/"((?:\\.|[^"])*)"/g)].map(([, word]) => word.replace(/\\(.)|%(%)|\$(\$)/g, "$1$2$3"));
  const child = require("node:child_process").spawn(file, args, { env: { HOME: home }, detached: true, stdio: "ignore" });
  fs.writeFileSync(folder + "/pid", String(child.pid));
  child.unref();
}`;

export function userManager(home, { failing = [] } = {}) {
  const folder = scratch();
  const configure = (next) => put(join(folder, "manager.json"), JSON.stringify({ folder, home, failing, ...next }));
  const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : "");
  configure({});
  put(join(folder, "systemctl"), `#!${process.execPath}\n${SYSTEMCTL}`, { mode: 0o755 });
  put(
    join(folder, "loginctl"),
    `#!/bin/sh\necho "$2" >> '${folder}/calls'\n! grep -q enable-linger '${folder}/manager.json'\n`,
    { mode: 0o755 },
  );
  return {
    env: { PATH: `${folder}:${process.env.PATH}` },
    configure,
    calls: () => read("calls").split("\n").filter(Boolean),
    pid: () => Number(read("pid")),
  };
}
