import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { put, which } from "./machine.js";

/** A throw-away Windows, with Node and the built program installed in a folder with an awkward name. */
export async function createWindows() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ih-wine-")));
  const env = {
    PATH: process.env.PATH,
    HOME: root,
    LANG: "C.UTF-8",
    WINEPREFIX: join(root, "prefix"),
    WINEDEBUG: "-all",
    WINEDLLOVERRIDES: "mscoree,mshtml,winemenubuilder.exe=",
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

  return {
    home: `C:\\users\\${userInfo().username}`,
    program,
    unix,
    wine,
    cli: (args, extra = {}) => wine([...program, ...args], extra),
    async close() {
      // WINEPREFIX keeps this to the server of this prefix.
      await run("wineserver", ["-k"]);
      await run("wineserver", ["-w"]);
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
