import { strict as assert } from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, memoryOf, onPath, rig, timed } from "./rig.js";

const SSHD = "/usr/sbin/sshd";
const measured = new Map();

const SHAPES = {
  large(top, scale) {
    for (let index = 0; index < 20 * scale; index++) appendFileSync(top, randomBytes(10e6));
  },
  small(top, scale) {
    for (let index = 0; index < 5000 * scale; index++) {
      const folder = join(top, `d${Math.floor(index / 50)}`);
      if (index % 50 === 0) mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `f${index}`), randomBytes(2048));
    }
  },
};

async function lineOf(stream, pattern) {
  let text = "";
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) if (pattern.test((text += chunk))) break;
  stream.resume();
  return pattern.exec(text) ?? assert.fail(text);
}

/** OpenSSH's server on a loopback port, with throw-away keys. Gives the `scp` command that reaches it. */
async function startSshd({ home, start }) {
  const [hostKey, key, known] = ["host-key", "key", "known-hosts"].map((name) => join(home, name));
  for (const file of [hostKey, key]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file]);
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  writeFileSync(known, `[127.0.0.1]:${port} ${readFileSync(`${hostKey}.pub`, "utf8")}`);
  // As root it wants the folder that its service would have made.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  const options = (...all) => all.flatMap((option) => ["-o", option]);
  const settings = options(
    `ListenAddress=127.0.0.1:${port}`,
    `AuthorizedKeysFile=${key}.pub`,
    "AuthenticationMethods=publickey",
    "StrictModes=no",
    "PermitUserRC=no",
    "PidFile=none",
    "Subsystem=sftp internal-sftp",
  );
  const sshd = start([SSHD, "-De", "-f", "/dev/null", "-h", hostKey, ...settings], ["ignore", "ignore", "pipe"]);
  await lineOf(sshd.stderr, /listening/);
  const client = options(`UserKnownHostsFile=${known}`, "IdentitiesOnly=yes", "BatchMode=yes");
  return ["scp", "-rpq", "-F", "/dev/null", "-P", `${port}`, "-i", key, ...client];
}

/** Our hub and an agent that may only write. Gives the `cp` command that reaches it. */
async function startBridge({ home, stateDir, env, start }, program) {
  const cli = (...args) =>
    execFileSync(program[0], [...program.slice(1), ...args], { env, stdio: "pipe" })
      .toString()
      .trim();
  const hub = start([...program, "hub", "--port", "0"], ["ignore", "pipe", "ignore"]);
  const [, url] = await lineOf(hub.stdout, /listening on (\S+)\s/);
  const pairing = /--pair (\S+)/.exec(cli("hub", "pair", "rig"))[1];
  const enrolment = { method: "POST", headers: { "x-intentic-pair": pairing } };
  const { hostToken: token } = await (await fetch(`${url}/system/hosts/enroll`, enrolment)).json();
  writeFileSync(join(stateDir, "config.json"), JSON.stringify({ links: [{ sandboxUrl: url, id: "rig", token }] }));
  const agent = start([...program, "run", "--foreground"]);
  for (let tries = 0; !cli("hub", "list", "--json").includes('"online"'); tries++) assert.ok(tries < 100);
  cli("hub", "grant", "rig", "--allow", "write", "--folder", join(home, "work0"));
  env.INTENTIC_BRIDGE_TOKEN = cli("hub", "token", "bridge");
  return { agent, cp: [...program, "cp", "--url", `${url}/mcp/hosts/rig`] };
}

async function measure(program, shape, scale, withScp) {
  const setup = await rig();
  try {
    const { agent, cp } = await startBridge(setup, program);
    const scp = withScp && (await startSshd(setup));
    const [near, far] = [join(setup.home, "source"), join(setup.folders[0], "copy")];
    const back = join(setup.home, "back");
    SHAPES[shape](near, scale);
    let peak = 0;
    const run = ([file, ...args]) =>
      timed(async () => {
        const child = spawn(file, args, { env: setup.env, stdio: ["ignore", "ignore", "inherit"] });
        const watch = setInterval(() => (peak = Math.max(peak, memoryOf(child.pid, "VmHWM"))), 50);
        assert.deepEqual(await once(child, "exit").finally(() => clearInterval(watch)), [0, null]);
      });
    const times = { cp: { up: [], down: [] }, scp: { up: [], down: [] } };
    for (let round = 0; round < (scale === 1 ? 3 : 1); round++)
      for (const [name, command, host] of [["cp", cp, "computer"], ...(scp ? [["scp", scp, "127.0.0.1"]] : [])]) {
        times[name].up.push(await run([...command, near, `${host}:${far}`]));
        times[name].down.push(await run([...command, `${host}:${far}`, back]));
        execFileSync("diff", ["-rq", near, back]);
        for (const path of [far, back]) rmSync(path, { recursive: true });
        await sleep(100);
      }
    const way = (name) => ({ ours: median(times.cp[name]), baseline: median(times.scp[name]) });
    return { up: way("up"), down: way("down"), client: peak, agent: memoryOf(agent.pid, "VmHWM") };
  } finally {
    await setup.close();
  }
}

const hasScp = existsSync(SSHD) && onPath("scp") !== undefined;

async function result(program, shape, scale) {
  const name = `${shape} ${scale} ${program}`;
  if (!measured.has(name)) measured.set(name, await measure(program, shape, scale, hasScp && scale === 1));
  return measured.get(name);
}

const WHAT = { large: "200 MB in one file", small: "5,000 files of 2 KB" };

export const copyRows = Object.entries(WHAT).flatMap(([shape, what]) => {
  const scaled = (work, unit, target, figure) => ({
    key: `cp-${shape}-10x`,
    work,
    against: "the first size",
    unit,
    target,
    measure: async (program) => ({
      ours: figure(await result(program, shape, 10)),
      baseline: figure(await result(program, shape, 1)),
    }),
  });
  return [
    ...["up", "down"].map((way) => ({
      key: `cp-${shape}`,
      work: `\`cp\`, ${way}loading ${what}`,
      against: "`scp`",
      unit: "ms",
      target: 4,
      measure: hasScp && (async (program) => (await result(program, shape, 1))[way]),
    })),
    scaled("Ten times as much, there and back", "ms", 12, ({ up, down }) => up.ours + down.ours),
    scaled("Peak RSS of `cp` for that", "MiB", 1.5, ({ client }) => client),
    scaled("Peak RSS of the agent for that", "MiB", 1.5, ({ agent }) => agent),
  ];
});
