import xterm from "@xterm/headless";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Capture } from "../../domain/commands/capture.js";
import { PipeView } from "../../domain/jobs/pipe-view.js";

const NOTE = "[Redrawn lines are shown as they ended up.]\n";
const E = "\u001b";
const frames = (frame) => Array.from({ length: 4000 }, (_, step) => frame(step)).join("");

function captured(text, size = 65_536) {
  const capture = new Capture();
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) capture.add(bytes.subarray(at, at + size));
  return capture;
}

test.each([
  ["CRLF", "a\r\nb\r\r\n\r\nc", "a\nb\n\nc"],
  ["colours", `${E}[1;38:5:6mred${E}(B${E}[m${E}[K${E}[?25l\n`, "red\n"],
  ["titles and links", `${E}]0;title\u0007${E}]8;;http://a${E}\\link${E}]8;;${E}\\`, "link"],
  ["a string that never ends", `a${E}]junk\nb`, "a\nb"],
  ["a cleared screen", `error\n${E}[2J${E}[3J${E}[Hagain`, "error\nagain"],
  ["a last carriage return", "50%\r", "50%"],
  ["carriage returns", "é 10%\r€ 100%\n", `${NOTE}€ 100%\n`],
  ["backspaces", "wait |\b/\b-\bok", `${NOTE}wait ok`],
  ["erased lines", `a\nb\n${E}[2K${E}[1A${E}[2K${E}[1A${E}[2K${E}[Gdone\n`, `${NOTE}done\n`],
])("%s, however the output is split", (_name, sent, shown) => {
  for (const size of [1, 2, 3, 1000]) expect(captured(sent, size).text(1000)).toBe(shown);
});

test.each([
  ["one line", (step) => `\r${E}[32m${"#".repeat(90)} ${step}${E}[0m`, "\n"],
  ["two lines", (step) => `${step > 0 ? `${E}[2A` : ""}${E}[Kfirst ${step}\n${E}[K${"#".repeat(90)} ${step}\n`, ""],
])("4,000 frames of %s leave room for the warning", (_name, frame, end) => {
  const last = captured(frame(0) + frame(3999) + end).kept();
  expect(last.length).toBeLessThan(120);
  const sent = `${frames(frame)}${end}warning\n${frames(frame)}${end}`;
  expect(captured(sent).text(40_000)).toBe(`${NOTE}${last}warning\n${last}`);
});

test("a redraw reaches back into a flood", () => {
  expect(captured(`${"line\n".repeat(100_000)}${E}[2Anew!`).text(1000)).toMatch(/\nline\nnew!\nline$/);
});

test("the result is what a terminal shows", async () => {
  const codes = ["A", "2A", "F", "C", "3C", "2D", "G", "4G", "K", "1K", "2K", "J", "31m"].map((code) => `${E}[${code}`);
  const pieces = fc.array(fc.constantFrom("ab", "é€", "xyz 1", "\n", "\r\n", "\r", "\b", ...codes), { size: "medium" });
  const tidy = (text) => text.replace(/ +$/gm, "").trimEnd();
  await fc.assert(
    fc.asyncProperty(pieces, fc.integer({ min: 1, max: 9 }), async (parts, size) => {
      const terminal = new xterm.Terminal({ cols: 600, rows: 101, convertEol: true, allowProposedApi: true });
      await new Promise((done) => terminal.write(parts.join(""), done));
      const rows = Array.from({ length: 101 }, (_, row) => terminal.buffer.active.getLine(row).translateToString(true));
      expect(tidy(captured(parts.join(""), size).kept())).toBe(tidy(rows.join("\n")));
    }),
  );
});

test("a job's progress never draws over the other stream", () => {
  const view = new PipeView();
  view.add("stdout", Buffer.from(`step 1\n${E}[`));
  view.add("stderr", Buffer.from("warning\n"));
  view.add("stdout", Buffer.from(`1A${E}[2Kstep 2\n`));
  expect(view.read("new", 1000)).toBe("--- output ---\nstep 1\nwarning\nstep 2");
});

test("a watch finds what was drawn over, and what stood between more frames than are kept", () => {
  const view = new PipeView();
  const found = new Set();
  const watch = (text) => view.watch(text, () => found.add(text));
  const progress = frames((step) => `\r${"#".repeat(90)} ${step}.`);
  watch(" 2000.");
  view.add("stdout", Buffer.from(`${progress}\nready\r\n${progress}`));
  for (const text of [" 3998.", "ready\r\n", "never"]) watch(text);
  expect([...found]).toEqual([" 2000.", " 3998.", "ready\r\n"]);
});
