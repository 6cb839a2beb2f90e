import { chmodSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { checkFleet } from "../../adapters/fleet/check.js";
import { explainDockerFailure, mergeLogs, parseContainers } from "../../adapters/fleet/docker-output.js";
import { findIc, fleetEnvironment } from "../../adapters/fleet/places.js";
import { startEngine } from "../support/engine.js";
import { FLEET_ON, scriptIc, WEB } from "../support/fleet.js";
import { lacks, put, scratch, which } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

const list = (env) => realHost({ scopes: FLEET_ON, env }).call("list_sandboxes");
const failsWith = (pattern) => ({ isError: true, text: expect.stringMatching(pattern) });
const pathWithDocker = (body) => dirname(put(join(scratch(), "docker"), `#!/bin/sh\n${body}\n`, { mode: 0o755 }));
const noDaemon = () => ({ DOCKER_HOST: `unix://${join(scratch(), "absent.sock")}` });
const isRoot = process.getuid?.() === 0;

describe.skipIf(lacks("docker"))("the real docker client", () => {
  it("lists without making the daemon measure containers", async () => {
    const engine = await startEngine();
    expect((await list(engine.env)).text).toBe("[]");
    expect(engine.queries).toEqual([{ all: "1", filters: expect.any(String) }]);
  });

  it("says that the daemon is not running", async () => {
    expect(await list(noDaemon())).toMatchObject(failsWith(/^The Docker daemon is not running.*absent\.sock/));
  });

  it.skipIf(isRoot && lacks("setpriv"))("says that permission on the socket was denied", async () => {
    const engine = await startEngine();
    chmodSync(engine.socket, 0);
    // Root may open any socket, so the client drops that right.
    const PATH = isRoot
      ? pathWithDocker(`exec ${which("setpriv")} --bounding-set=-all --inh-caps=-all ${which("docker")} "$@"`)
      : process.env.PATH;
    expect(await list({ ...engine.env, PATH })).toMatchObject(
      failsWith(/^Permission was denied on Docker's socket.*usermod/),
    );
  });

  it("passes on the daemon's own reason", async () => {
    const engine = await startEngine();
    engine.add(WEB);
    engine.beforeAction = () => Promise.reject(new Error("cannot connect to the network: permission denied"));
    const answer = await realHost({ scopes: FLEET_ON, env: engine.env }).call("manage_sandbox", {
      op: "start",
      slug: "web",
    });
    expect(answer).toMatchObject(
      failsWith(/`docker start` exited with code 1: Error response from daemon: cannot connect to the network/),
    );
  });

  it.skipIf(existsSync("/usr/local/bin/ic"))(
    "gives a check each problem with its fix, and nothing when all is well",
    async () => {
      const broken = realHost({ env: noDaemon() });
      expect(await checkFleet(broken)).toEqual({
        docker: expect.stringContaining("not running"),
        ic: expect.stringContaining("Install ic"),
      });
      const sound = realHost({ env: (await startEngine()).env });
      scriptIc(sound.home, "");
      expect(await checkFleet(sound)).toEqual({});
    },
  );
});

describe.runIf(process.platform === "linux")("other programs named docker", () => {
  it("none", async () => {
    expect(await list({ PATH: scratch() })).toMatchObject(failsWith(/docker was not found.*Install Docker/));
  });

  it("Podman's shim", async () => {
    const row = JSON.stringify({ Names: [WEB], Image: "localhost/sandbox:1", State: "running", Status: "" });
    const PATH = pathWithDocker(
      `echo 'Emulate Docker CLI using podman. Create /etc/containers/nodocker to quiet msg.'; echo '${row}'`,
    );
    expect(JSON.parse((await list({ PATH })).text)).toEqual([
      { slug: "web", container: WEB, running: true, image: "localhost/sandbox:1" },
    ]);
  });

  it("one whose output is not understood", async () => {
    expect(await list({ PATH: pathWithDocker("echo 'CONTAINER ID   IMAGE'") })).toMatchObject(
      failsWith(/not understood: "CONTAINER ID/),
    );
  });
});

describe("docker's output", () => {
  it.each([
    [`{"Names":"app/link,${WEB}","Image":"i","Status":"Up 2 hours"}\r\n`, true],
    [`{"Names":"${WEB}","Image":"i","State":"paused","Status":"Up 2 hours (Paused)"}`, false],
    [`[\n {"Names":["${WEB}"],\n "Image":"i","State":"exited"}\n]\n`, false],
  ])("reads %j", (output, running) =>
    expect(parseContainers(output, "intentic-sandbox-")).toEqual([{ name: WEB, image: "i", running }]),
  );

  it.each(["null", "{}", '{"Names":"a","Image":"i"}', '{"Names":"a","Image":"i","State":"running"}\n{"Names":'])(
    "does not take %j for an empty list",
    (output) => {
      expect(() => parseContainers(output, "intentic-sandbox-")).toThrow("not understood");
    },
  );

  it("orders Podman's timestamps, which have an offset and no padding", () => {
    const stderr = "Emulate Docker CLI using podman.\n2026-01-01T01:00:00.25+01:00 b\nstill b\n";
    expect(mergeLogs("2026-01-01T01:00:00+01:00 a\n2026-01-01T01:00:00.3+01:00 c\n", stderr)).toBe(
      "a\nb\nstill b\nc\n",
    );
  });

  it.each([
    [
      "win32",
      "error during connect: open //./pipe/docker_engine: The system cannot find the file specified.",
      "Start Docker Desktop",
    ],
    ["win32", "error during connect: open //./pipe/docker_engine: Access is denied.", "docker-users"],
    ["darwin", "Cannot connect to Podman. Please verify your connection", "not running"],
  ])("on %s explains %j", (platform, stderr, words) =>
    expect(explainDockerFailure(platform, "ps", 1, stderr).message).toContain(words),
  );
});

describe("finding ic", () => {
  it.each([
    [
      { platform: "linux", home: "/home/o", env: { PATH: "/opt/bin:.:" } },
      ["/home/o/.intentic/ic/bin/ic", "/usr/local/bin/ic", "/opt/bin/ic"],
    ],
    [
      { platform: "win32", home: "C:\\Users\\o", env: { Path: '"D:\\My Tools";.' } },
      ["C:\\Users\\o\\.intentic\\ic\\bin\\ic.exe", "D:\\My Tools\\ic.exe"],
    ],
  ])("looks in order on %j, and says where it looked", (machine, places) => {
    for (const [index, place] of places.entries())
      expect(findIc(machine, (path) => !places.slice(0, index).includes(path))).toBe(place);
    expect(() => findIc(machine, (path) => !places.includes(path))).toThrow(places[0]);
  });

  it("adds Docker's folders to launchd's PATH", () => {
    expect(fleetEnvironment({ platform: "darwin", home: "/Users/o", env: { PATH: "/usr/bin" } }).PATH).toBe(
      "/usr/bin:/usr/local/bin:/opt/homebrew/bin:/Users/o/.docker/bin",
    );
  });
});
