import { chmodSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { computer } from "../support/agent.js";
import { lacks, put, scratch } from "../support/machine.js";

function snapshot(folder) {
  const entry = (path) => [lstatSync(path).mode, lstatSync(path).isFile() && readFileSync(path).toString("hex")];
  return Object.fromEntries(readdirSync(folder, { recursive: true }).map((name) => [name, entry(join(folder, name))]));
}

function generateRepository(folder) {
  for (let index = 0; index < 40; index++) put(join(folder, "src", `module${index}.js`), `exports.value = ${index};\n`);
  put(
    join(folder, "src", "price.js"),
    "\ufeff// Prices in €\r\nexports.total = (net, tax) => {\r\n  return net - tax;\r\n};",
  );
  chmodSync(
    put(
      join(folder, "check.js"),
      'require("assert").equal(require("./src/price.js").total(10, 2), 12); console.log("passed");\n',
    ),
    0o755,
  );
  put(
    join(folder, "server.js"),
    'const s = require("http").createServer((_, r) => r.end("served")).listen(0, "127.0.0.1", () => console.log(`port ${s.address().port} ready`));\n',
  );
  put(join(folder, "CHANGES.txt"), Array.from({ length: 500 }, (_, index) => `entry ${index}\n`).join(""));
  put(join(folder, "old", "unused.js"), "// unused\n");
  put(join(folder, ".gitignore"), "built/\n");
  put(join(folder, "built", "price.js"), "exports.total = 0;\n");
}

test.skipIf(lacks("python3", "less"))(
  "a model fixes a bug through the hub with the tools alone, then undoes everything",
  async () => {
    const machine = computer({ env: { TMPDIR: scratch() } });
    generateRepository(machine.folder);
    const before = snapshot(machine.folder);
    const { output } = machine.start(["try", "--json", "--folder", "."]);
    await expect.poll(() => output.stdout).toMatch(/\n$/);
    const { mcpUrl, token } = JSON.parse(output.stdout);
    const client = new Client({ name: "model", version: "1" });
    onTestFinished(() => client.close());
    await client.connect(
      new StreamableHTTPClientTransport(new URL(mcpUrl), {
        requestInit: { headers: { authorization: `Bearer ${token}` } },
      }),
    );
    const call = async (name, args = {}) => {
      const { content, isError } = await client.callTool({ name, arguments: args });
      expect(isError, content[0].text).toBeUndefined();
      return content[0].text;
    };

    expect((await call("search_files", { path: ".", pattern: "exports\\.total" })).trim()).toMatch(
      /^src\/price\.js:2:exports\.total[^\n]*$/,
    );
    expect(await call("run_command", { command: "node check.js" })).toContain("Exit code 1");
    expect(
      await call("edit_file", {
        path: "src/price.js",
        edits: [{ oldText: "net - tax;\n};", newText: "net + tax;\n};" }],
      }),
    ).toContain("+  return net + tax;");
    expect(await call("run_command", { command: "node check.js" })).toMatch(/Exit code 0[^]*passed/);

    const [, port] = /port (\d+)/.exec(
      await call("start_job", { name: "server", command: "node server.js", waitFor: "ready" }),
    );
    expect(
      await call("run_command", {
        command: `node -e 'fetch("http://127.0.0.1:${port}").then((r) => r.text()).then(console.log)'`,
      }),
    ).toContain("served");
    await call("stop_job", { name: "server" });
    await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow();

    await call("start_job", {
      name: "ask",
      command: `python3 -c 'print("Hello,", input("Name? ").upper())'`,
      terminal: true,
      waitFor: "Name?",
    });
    expect(await call("write_job", { name: "ask", text: "ann\n", waitFor: "ANN" })).toContain("Hello, ANN");

    const screen = await call("start_job", {
      name: "pager",
      command: "less CHANGES.txt",
      terminal: true,
      waitFor: "entry 20",
    });
    expect([screen.includes("entry 499"), screen.includes("\u001b")]).toEqual([false, false]);
    await call("write_job", { name: "pager", text: "q" });
    expect(await call("read_job", { name: "pager", waitMs: 30_000 })).toMatch(/code 0/);

    await call("write_file", { path: "notes/fix.md", content: "Tax is added.\n" });
    await call("write_file", { path: "CHANGES.txt", content: "fixed tax\n", append: true });
    await call("write_file", { path: "check.js", content: "// replaced\n" });
    await call("move_file", { from: "src/price.js", to: "src/billing/price.js" });
    await call("trash_file", { path: "old" });
    expect(snapshot(machine.folder)).not.toEqual(before);
    for (let change = 0; change < 6; change++) await call("undo_change");
    expect(snapshot(machine.folder)).toEqual(before);
  },
);
