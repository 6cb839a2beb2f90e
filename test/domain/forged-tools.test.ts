import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";

const desktop = "(await call.ports.desktop())";
const file = (access) => `switches: [], paths: () => ({ file: { path: "a", access: "${access}" } })`;
const cases = 'switches: { cases: { a: ["screen"], b: ["control"] }, pick: () => "a" }';
const on = (...switches) => `switches: ${JSON.stringify(switches)}`;
const unconfined = `${on("shell")}, unconfined: true`;
const typing = `${desktop}.type(call.permit, "x", call.signal)`;
const writing = "call.ports.fs.write(call.paths.file, [], { replacing: undefined })";
const openingFile = `${desktop}.openFile(call.paths.file)`;

// What a handler does, a declaration that is enough for it, and declarations that are too little.
const ACTS = {
  "type on the desktop": [
    typing,
    on("control"),
    [on(), on("screen"), on("screen", "control"), cases, 'switches: [] as "control"[]'],
  ],
  "capture the screen": [
    "(await call.ports.screen()).capture(call.permit, call.signal)",
    on("screen"),
    [on("control")],
  ],
  "read the clipboard": [`${desktop}.readClipboard(call.permit)`, on("screen"), [on(), on("control")]],
  "open an app": [`${desktop}.openApp(call.permit, "a")`, unconfined, [on(), on("shell")]],
  "open a file": [openingFile, file("read").replace(on(), unconfined), [file("read")]],
  "start a browser": [
    "(await call.ports.browser()).launch(call.permit, anything(), call.signal)",
    unconfined,
    [on("shell"), on("control")],
  ],
  "start a confined browser": [
    "(await call.ports.browser()).launchConfined?.(call.paths.file, anything(), call.signal)",
    file("run").replace(on(), on("shell")),
    [on("shell"), file("read").replace(on(), on("shell"))],
  ],
  "write a file": [writing, file("write"), [file("read"), on("write")]],
  "trash a file": ['call.ports.fs.trash(call.paths.file, "id")', file("remove"), [file("write")]],
  "run a command": ["call.ports.shell.start(call.paths.file, anything())", file("run"), [file("write"), on("shell")]],
  "type into a job": ['jobsOf(call).named("a").write(call as never, "x")', on("shell"), [on(), on("control")]],
  "read the history": ["call.ports.history.newestFirst(call.permit)", on("write"), [on(), on("shell")]],
  "stop a container": [
    '(await call.ports.docker()).act(call.permit, "stop", "a", call.signal)',
    on("sandboxes"),
    [on("sandboxes", "shell")],
  ],
  "remove a sandbox": ['changeSandbox(call, "t", { op: "remove", slug: "a" })', on("sandboxRemove"), [on("sandboxes")]],
  "pick a case": ['inCase(call, "control")', cases, [on("screen")]],
};

// No declaration is enough for these.
const NEVER = {
  "make a permit from parts": `${desktop}.type({ link: "a", granted: ["control"] }, "x", call.signal)`,
  "copy a permit": `${desktop}.type({ ...call.permit, granted: ["control"] as const }, "x", call.signal)`,
  "make a permit without the key": 'new Permit(Symbol("mint"), "a", ["control"])',
  "list the owner's trash": "call.ports.history.strayTrash(call.permit)",
  "read the history without a permit": "call.ports.history.newestFirst()",
  "resolve a path itself": 'call.ports.paths.realPath("a", true)',
  "type after asking only to see": `${desktop}.type(
    (await call.authorize({ switches: ["screen"], paths: {} })).permit, "x", call.signal)`.replace(/\n */, ""),
};

const tools = [
  ...Object.entries(ACTS).flatMap(([act, [body, enough, tooLittle]]) => [
    { act, body, declared: enough, compiles: true },
    ...tooLittle.map((declared) => ({ act, body, declared, compiles: false })),
  ]),
  ...Object.entries(NEVER).map(([act, body]) => ({ act, body, declared: on("write"), compiles: false })),
];

const from = (path) => JSON.stringify(resolve(path));
const HEAD = [
  `import { defineTool, inCase } from ${from("domain/calls/tool.js")};`,
  `import { changeSandbox } from ${from("domain/flows/change.js")};`,
  `import { jobsOf } from ${from("domain/jobs/jobs.js")};`,
  `import { Permit } from ${from("ports/permit.js")};`,
  'import * as z from "zod";',
  "declare function anything(): never;",
  'const rest = { name: "t", title: "t", description: "t", effect: "read", input: z.strictObject({}), audit: {} } as const;',
];

let errors;
beforeAll(() => {
  const folder = mkdtempSync(join(tmpdir(), "forged-"));
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"), "junction");
  const lines = tools.map(
    ({ body, declared }) =>
      `defineTool({ ...rest, ${declared}, async run(_args, call) { await ${body}; return ""; } });`,
  );
  writeFileSync(join(folder, "tools.mts"), [...HEAD, ...lines].join("\n"));
  const compilerOptions = { rootDir: "/", noEmit: true };
  const include = ["tools.mts", resolve("domain/**/*.d.ts")];
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: resolve("tsconfig.json"), compilerOptions, include }),
  );
  const { stdout } = spawnSync(process.execPath, [resolve("node_modules/typescript/bin/tsc")], {
    cwd: folder,
    encoding: "utf8",
  });
  errors = stdout.split("\n").filter((line) => /error TS/.test(line));
  return () => rmSync(folder, { recursive: true });
});

test.each(tools.map((tool, index) => ({ ...tool, line: HEAD.length + index + 1 })))(
  "$act with $declared: compiles is $compiles",
  ({ compiles, line }) => {
    const own = errors.filter((error) => error.startsWith(`tools.mts(${line},`));
    if (compiles) expect(own).toEqual([]);
    else expect(own).toEqual([expect.stringMatching(/TS(2339|2345|2554|2739|2740|2741)/)]);
  },
);

test("nothing but the forged tools fails to compile", () => {
  expect(errors).toHaveLength(tools.filter(({ compiles }) => !compiles).length);
});
