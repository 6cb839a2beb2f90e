import { strict as assert } from "node:assert";
import { copyFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withAgent } from "./rig.js";

const sorting = Array.from({ length: 200 }, (_, index) => {
  const type = ["pdf", "jpg", "zip", "txt"][index % 4];
  return { from: `Downloads/file-${index}.${type}`, to: `Downloads/${type}/file-${index}.${type}` };
});

function project({ folders: [folder] }) {
  mkdirSync(join(folder, "src"));
  for (let index = 0; index < 60; index++)
    writeFileSync(
      join(folder, "src", `module${index}.js`),
      `// filler\n`.repeat(780) + (index === 41 ? "function applyDiscount() {}\n" : ""),
    );
  writeFileSync(
    join(folder, "big.js"),
    Array.from({ length: 4500 }, (_, index) => `const setting${index} = "value ${index}";\n`)
      .join("")
      .slice(0, 137_000),
  );
  mkdirSync(join(folder, "Downloads"));
  for (const { from } of sorting) writeFileSync(join(folder, from), from);
  copyFileSync("docs/computers.png", join(folder, "page.png"));
}

const threeLines = (word) =>
  [2000, 2001, 2002].map((index) => `const setting${index} = "${word} ${index}";\n`).join("");
const server = `node -e 'require("http").createServer().listen(0, "127.0.0.1", () => console.log("ready"))'`;

const tasks = (folder) => ({
  "Edit three lines of a 137 KB file": [
    [
      "edit_file",
      { path: "big.js", edits: [{ oldText: threeLines("value"), newText: threeLines("changed") }] },
      /changed 2002/,
    ],
  ],
  "Find a symbol in 60 files, without the shell": [
    ["search_files", { path: ".", pattern: "applyDiscount" }, /module41\.js:781/],
  ],
  [`Look at a PNG of ${Math.round(statSync(join(folder, "page.png")).size / 1000)} KB`]: [
    ["read_file", { path: "page.png" }, /"mimeType":"image\/png"/],
  ],
  "Start a dev server and wait for it": [["start_job", { name: "dev", command: server, waitFor: "ready" }, /ready/]],
  "Answer a prompt": [
    [
      "start_job",
      { name: "ask", command: 'read -p "Name? " name; echo "Hello, $name"', terminal: true, waitFor: "Name?" },
      /Name\?/,
    ],
    ["write_job", { name: "ask", text: "Ann\n", waitFor: "Hello" }, /Hello, Ann/],
  ],
  "Sort 200 files into four folders": [
    ["list_dir", { path: "Downloads" }, /file-199/],
    ["move_file", { moves: sorting }, /Moved 200/],
  ],
  "Undo an overwrite": [["undo_change", {}, /big\.js/]],
});

/** A table row for each everyday task: its calls, and the bytes of their JSON-RPC requests and answers. */
export function taskRows(program) {
  return withAgent(
    program,
    { scopes: { shell: "on", write: "on" }, prepare: project },
    async ({ sandbox, call, folders: [folder] }) => {
      const rows = [];
      for (const [task, calls] of Object.entries(tasks(folder))) {
        if (task.startsWith("Undo")) await call("write_file", { path: "big.js", content: "overwritten" });
        let bytes = 0;
        for (const [name, args, expected] of calls) {
          const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } };
          const answer = JSON.stringify(await sandbox.client.mcp(request));
          assert.match(answer, expected);
          assert.doesNotMatch(answer, /"isError"/);
          bytes += Buffer.byteLength(JSON.stringify(request) + answer);
        }
        rows.push(
          `| ${task} | ${calls.map(([name]) => `\`${name as string}\``).join(", ")} | ${bytes.toLocaleString("en")} |`,
        );
      }
      assert.match(readFileSync(join(folder, "big.js"), "utf8"), /changed 2002/);
      return rows;
    },
  );
}
