import { join } from "node:path";
import { expect, test } from "vitest";
import { lacks, put } from "../support/machine.js";
import { shellHost } from "../support/shells.js";

const DOWN = "\u001b[B";

async function onTerminal(command, waitFor, script = "") {
  const host = shellHost({ env: { SHELL: "bash" } });
  put(join(host.folder, "script"), script);
  const call = async (tool, args) => (await host.call(tool, { name: "j", ...args })).text;
  const first = await call("start_job", { command, terminal: true, waitFor });
  const type = (text, wanted) => call("write_job", { text, waitFor: wanted });
  return { first, type, screen: () => call("read_job") };
}

const cursesMenu = (look) => `
import curses
def menu(screen):
    curses.curs_set(0); curses.use_default_colors(); curses.init_pair(1, curses.COLOR_CYAN, -1)
    at = 0
    while True:
        for row, name in enumerate(["apple", "banana", "cherry"]):
            screen.addstr(row, 0, name, ${look} if row == at else 0)
        at += screen.getch() == curses.KEY_DOWN
curses.wrapper(menu)`;

for (const look of ["curses.A_REVERSE", "curses.color_pair(1)"])
  test.skipIf(lacks("python3"))(`a menu's highlight shows and moves: ${look}`, async () => {
    const { first, type, screen } = await onTerminal("python3 script", "cherry", cursesMenu(look));
    expect(first).toContain('[Highlighted: line 1 "apple"]\n--- screen ---\napple\nbanana\ncherry');
    await type(DOWN);
    await expect.poll(screen).toContain('[Highlighted: line 2 "banana"]');
  });

test("ordinary coloured output gets no note, and bash's select takes its answer", async () => {
  const command = String.raw`printf '\033[32mgreen\033[0m\n'; select x in a b; do echo "got $x"; done`;
  const { type } = await onTerminal(command, "#?");
  expect(await type("2\n", "got b")).toMatch(/^Job "j" is running\.\n--- screen ---\ngreen[^]*got b/);
});

test("a line that the terminal would cut is refused, and the ways that the error names work", async () => {
  const { type } = await onTerminal('echo up; while read -r line; do echo "got ${#line}."; done', "up");
  expect(await type(`${"é".repeat(2048)}\n`)).toMatch(/cuts a line at 4095 bytes.*4096\. Nothing was written/);
  expect(await type(`${"x".repeat(4095)}\n`, "got 4095.")).toMatch(/got 4095\.$/);
  await type("x".repeat(3000), "xxx");
  expect(await type(`${"x".repeat(3000)}\n`)).toContain("6000. Nothing was written");
  expect(await type(`\u0004${"x".repeat(3000)}\n`, "got 6000.")).toMatch(/got 6000\.$/);
});

test("a line editor takes a long line, and one typed ahead gets a warning", async () => {
  const { type } = await onTerminal("PS1='go> ' bash --norc", "go>");
  const whole = await type(`x=${"x".repeat(6000)}; echo "got \${#x}."\n`, "got 6000.");
  expect(whole).toMatch(/^Job "j" is running\.\n(\[More.*\n)?--- screen[^]*got 6000\./);
  expect(await type(`cat >/dev/null\n${"x".repeat(6000)}\n`)).toContain("check that it arrived whole");
});

test.skipIf(lacks("python3"))("Enter arrives by itself, after the text", async () => {
  const script = `
import os, tty
tty.setraw(0)
print("up", flush=True)
while True: print(os.read(0, 100), end=" ", flush=True)`;
  const { type } = await onTerminal("python3 script", "up", script);
  expect(await type("hello\n", "\\r'")).toContain(String.raw`b'hello' b'\r'`);
});
