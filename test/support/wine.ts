import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, mkdirSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { lacks, put, which } from "./machine.js";
import { createSandbox } from "./sandbox.js";

export const NO_WINDOWS_POWERSHELL =
  process.platform !== "linux" || lacks("wine", "wineserver", "node.exe", "pwsh.exe", "Xvfb");

async function startXvfb(size) {
  const server = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", `${size}x24`, "-nolisten", "tcp", "-noreset"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(server, "exit");
  const [number] = await once(server.stdout, "data");
  return { display: `:${String(number).trim()}`, stop: () => (server.kill(), exited) };
}

/**
 * A throw-away Windows, with Node and the built program installed in a folder with an awkward name.
 * `powershell` installs the Windows build of PowerShell 7, and `screen`, such as "1280x800", gives it a desktop.
 */
export async function createWindows({ powershell = false, screen = "" } = {}) {
  const xvfb = screen ? await startXvfb(screen) : undefined;
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ih-wine-")));
  const env = {
    PATH: process.env.PATH,
    HOME: root,
    LANG: "C.UTF-8",
    WINEPREFIX: join(root, "prefix"),
    WINEDEBUG: "-all",
    WINEDLLOVERRIDES: "mscoree,mshtml,winemenubuilder.exe=",
    ...(xvfb && { DISPLAY: xvfb.display }),
  };
  let runs = 0;

  /** Output goes to a file, because a Windows Node can't write to a Unix pipe. */
  async function run(program, args, extra = {}) {
    const log = join(root, `output-${runs++}`);
    const output = openSync(log, "a");
    const [code] = await once(
      spawn(program, args, { cwd: root, env: { ...env, ...extra }, stdio: ["ignore", output, output] }),
      "exit",
    );
    closeSync(output);
    return { code, output: readFileSync(log, "utf8") };
  }
  const wine = (args, extra = {}) => run("wine", args, extra);
  const unix = (path) => join(env.WINEPREFIX, "drive_c", ...path.slice(3).split("\\"));

  await wine(["wineboot", "-i"]);
  await wine(["winecfg", "-v", "win10"]);
  const folder = "C:\\Zoë's 100% $apps";
  const program = [`${folder}\\node.exe`, `${folder}\\dist\\intentic-host.js`];
  cpSync("dist", unix(`${folder}\\dist`), { recursive: true });
  cpSync(realpathSync(which("node.exe")), unix(program[0]));
  put(unix(`${folder}\\package.json`), '{"type":"module"}');

  /** Links the folder that holds one of CI's Windows programs into this Windows. */
  function install(name, place) {
    mkdirSync(dirname(unix(place)), { recursive: true });
    symlinkSync(dirname(realpathSync(which(name))), unix(place));
    return `${place}\\${name}`;
  }
  const pwsh = powershell ? install("pwsh.exe", "C:\\Program Files\\PowerShell\\7") : undefined;
  // Wine needs mscoree to load .NET libraries. Until now it was off, or wineboot would offer to download Mono.
  if (powershell) env.WINEDLLOVERRIDES = "mshtml,winemenubuilder.exe=";

  const home = `C:\\users\\${userInfo().username}`;
  const cli = (args, extra = {}) => wine([...program, ...args], extra);
  let agents = 0;

  /** The built agent on a state folder of its own, online with a sandbox that allows a new `folder`. */
  async function connect({ scopes = {}, env: more = {} } = {}) {
    const work = `${home}\\Work é ${++agents}`;
    const extra = { INTENTIC_HOST_HOME: `C:\\state-${agents}`, ...more };
    const granted = (next) => ({ platform: "windows", roots: work, ...next });
    const sandbox = await createSandbox({ scopes: granted(scopes) });
    const links = [{ sandboxUrl: sandbox.url, id: "laptop", token: sandbox.token }];
    mkdirSync(unix(work));
    put(unix(`${extra.INTENTIC_HOST_HOME}\\config.json`), JSON.stringify({ links }));
    const agent = cli(["run", "--foreground"], extra);
    expect(await Promise.race([sandbox.online(), agent]), "The agent exited").toBeUndefined();
    return {
      folder: work,
      stateDir: extra.INTENTIC_HOST_HOME,
      sandbox,
      call: (name, args = {}, options = {}) => sandbox.call(name, args, options),
      grant: (next) => sandbox.grant(granted(next)),
      cli: (...args) => cli(args, extra),
      async stop() {
        await cli(["run", "--stop"], extra);
        await agent;
        await sandbox.close();
      },
    };
  }

  return {
    home,
    program,
    pwsh,
    display: xvfb?.display,
    install,
    connect,
    unix,
    wine,
    cli,
    async close() {
      // WINEPREFIX keeps this to the server of this prefix.
      await run("wineserver", ["-k"]);
      await run("wineserver", ["-w"]);
      await xvfb?.stop();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
