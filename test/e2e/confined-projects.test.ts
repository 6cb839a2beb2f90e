import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { lacks, put, scratch } from "../support/machine.js";
import { packageServer } from "../support/package-server.js";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function gitServer() {
  const [base, port] = [scratch(), await freePort()];
  execFileSync("git", ["init", "-q", "--bare", join(base, "app.git")]);
  const flags = [
    "--export-all",
    "--enable=receive-pack",
    "--listen=127.0.0.1",
    `--port=${port}`,
    `--base-path=${base}`,
  ];
  const daemon = spawn(join(execFileSync("git", ["--exec-path"]).toString().trim(), "git-daemon"), flags);
  onTestFinished(() => void daemon.kill());
  await expect
    .poll(() => once(connect(port, "127.0.0.1").end(), "connect").then(Boolean, () => false), { timeout: 10_000 })
    .toBe(true);
  const git = (...args) => execFileSync("git", ["-C", join(base, "app.git"), ...args]).toString();
  return { host: `127.0.0.1:${port}`, git };
}

/** An owner with their usual settings, who has confined commands to one project and two servers. */
async function confinedProject(files) {
  const [packages, remote, home] = [await packageServer(scratch(), 3), await gitServer(), scratch()];
  onTestFinished(packages.close);
  put(join(home, ".npmrc"), packages.npmrc);
  put(join(home, ".config/pip/pip.conf"), `[global]\nindex-url = http://${packages.host}/simple\n`);
  put(join(home, ".gitconfig"), "[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = trunk\n");
  const own = Object.keys(process.env).filter((name) => /^(npm_|pip_|git_)|_proxy$/i.test(name));
  const env = Object.fromEntries(own.map((name) => [name, undefined]));
  const machine = await connectedAgent({ home, env, scopes: { shell: "on", write: "on" } });
  for (const [name, content] of Object.entries({ ".env": "KEY=SECRET", ...files(packages) }))
    put(join(machine.folder, name), content);
  for (const args of [["init"], ["add", "-A"], ["commit", "-m", "Start"]])
    execFileSync("git", args, { cwd: machine.folder, env: machine.env, stdio: "ignore" });
  const limits = ["--confine", "--hide", ".env", "--network", packages.host, "--network", remote.host];
  expect((await machine.cli("limit", "--folder", machine.folder, ...limits)).code).toBe(0);

  async function run(command) {
    const { text } = await machine.call("run_command", { command });
    expect(text, command).toMatch(/^Exit code 0/);
    expect(text, command).not.toMatch(/SECRET|confined|blocked/i);
    return text;
  }
  async function serves(command, fetchInside) {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}/`;
    await machine.call("start_job", {
      name: "dev",
      command: `PORT=${port}; export PORT; ${command}`,
      waitFor: "Serving",
    });
    await run(`${fetchInside} ${url}`);
    await expect.poll(() => fetch(url).then(({ status }) => status, String), { timeout: 10_000 }).toBe(200);
  }
  async function pushes() {
    await run("echo more >> README && git add -A && git commit -m Work");
    await run(`git remote add origin git://${remote.host}/app.git && git push -u origin HEAD`);
    expect(await run("git status -sb")).toMatch(/## trunk\.\.\.origin\/trunk\s*$/);
    expect(remote.git("log", "--format=%an %s", "trunk")).toBe("Ann Work\nAnn Start\n");
    expect(remote.git("show", "trunk:.env")).toBe("KEY=SECRET");
  }
  return { packages, run, serves, pushes };
}

describe.skipIf(lacks("bwrap", "git", "npm", "python3"))("confined, with a named network", () => {
  test("an npm project installs, tests, serves, commits and pushes", { timeout: 180_000 }, async () => {
    const { packages, run, serves, pushes } = await confinedProject(({ dependencies }) => ({
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({ dependencies, scripts: { test: "node --test" } }),
      "a.test.js": 'require("node:assert").equal(require("part0"), "part0");',
      "server.js":
        'require("http").createServer((_, r) => r.end()).listen(process.env.PORT, () => console.log("Serving"));',
    }));
    await run("npm install && npm test");
    await run("npm ci");
    expect(packages.downloads).toHaveLength(3);
    await serves("npm start", "node -e 'fetch(process.argv[1])'");
    await pushes();
  });

  test("a Python project does the same", { timeout: 180_000 }, async () => {
    const { run, serves, pushes } = await confinedProject(() => ({
      ".gitignore": ".venv\n__pycache__\n",
      "test_app.py": "import greeting, unittest\nclass T(unittest.TestCase):\n  def test(self): assert greeting.TEXT\n",
    }));
    await run("python3 -m venv .venv && .venv/bin/pip install greeting");
    expect(await run(".venv/bin/python -m unittest")).toContain("Ran 1 test");
    const fetchInside = "python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])'";
    await serves(".venv/bin/python -u -m http.server --bind 127.0.0.1 $PORT", fetchInside);
    await pushes();
  });
});
