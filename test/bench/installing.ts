import { strict as assert } from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageServer } from "../support/package-server.js";
import { median, timed, withAgent } from "./rig.js";

const PACKAGES = 150;

/** Two links of one agent take turns at `npm ci`, each after a first install. Only the second link is confined. */
export function confinedInstall(program) {
  return withAgent(program, { links: 2, scopes: { shell: "on", write: "on" } }, async (setup) => {
    const { home, folders, sandboxes, start } = setup;
    const packages = await packageServer(join(home, "packages"), PACKAGES);
    try {
      writeFileSync(join(home, ".npmrc"), packages.npmrc);
      for (const folder of folders)
        writeFileSync(join(folder, "package.json"), JSON.stringify({ dependencies: packages.dependencies }));
      await start([...program, "limit", "--sandbox", sandboxes[1].url, "--confine", "--network", packages.host]).done;
      const run = (link, command) =>
        timed(async () => assert.match((await sandboxes[link].call("run_command", { command })).text, /added 150 /));
      const samples = [[], []];
      for (const link of [0, 1]) await run(link, "npm install");
      for (let round = 0; round < 7; round++) for (const link of [0, 1]) samples[link].push(await run(link, "npm ci"));
      return { ours: median(samples[1]), baseline: median(samples[0]) };
    } finally {
      packages.close();
    }
  });
}
