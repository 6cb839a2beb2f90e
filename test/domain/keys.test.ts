import fc from "fast-check";
import { expect, test } from "vitest";
import { formatChord, parseChord } from "../../domain/screen/keys.js";
import { Failure } from "../../ports/failure.js";
import { MODIFIERS, NAMED_KEYS } from "../../ports/keys.js";

test.each([
  ["Return", "Return"],
  ["ENTER", "Return"],
  [" esc ", "Escape"],
  ["page up", "Page_Up"],
  ["Page-Down", "Page_Down"],
  ["ArrowLeft", "Left"],
  ["f12", "F12"],
  [" ", "space"],
  ["Shift + CTRL + T", "ctrl+shift+t"],
  ["cmd+c", "super+c"],
  ["win", "super"],
  ["Control_L+a", "ctrl+a"],
  ["ctrl-alt-Delete", "ctrl+alt+Delete"],
  ["ctrl++", "ctrl++"],
  ["ctrl+-", "ctrl+-"],
  ["ctrl+plus", "ctrl++"],
  ["+", "+"],
  ["_", "_"],
  ["A", "shift+a"],
  ["Ctrl+A", "ctrl+a"],
  ["alt+é", "alt+é"],
  ["ctrl+shift", "ctrl+shift"],
])("%j is %s", (spelled, chord) => {
  expect(formatChord(parseChord(spelled))).toBe(chord);
});

test.each([
  "",
  "  ",
  "ctrl+",
  "a+b",
  "F25",
  "hunter2",
  "ctrl+hunter2",
  "ctrl+a ctrl+c",
  "constructor",
  "\u0000",
  "\ud800",
])("%j is refused with the spelling", (spelled) => {
  expect(() => parseChord(spelled)).toThrow(/No key was pressed.*ctrl\+shift\+t/);
  expect(() => parseChord(spelled)).not.toThrow(/hunter2/);
});

test("case, order and spaces never change a chord", () => {
  fc.assert(
    fc.property(
      fc.shuffledSubarray([...MODIFIERS]),
      fc.constantFrom(...NAMED_KEYS, "F7", "+", "-", "5"),
      fc.constantFrom("+", " + ", "+ "),
      (held, key, joint) => {
        expect(parseChord(` ${[...held, key].join(joint).toUpperCase()} `)).toEqual({
          modifiers: MODIFIERS.filter((name) => held.includes(name)),
          key,
        });
      },
    ),
  );
});

test("any text is a Failure, or a chord that reads back as itself", () => {
  const piece = fc.oneof(
    fc.constantFrom("ctrl", "Shift", "+", "-", " ", "_", "tab", "İ"),
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 5 }), (pieces) => {
      let chord;
      try {
        chord = parseChord(pieces.join(""));
      } catch (error) {
        expect(error).toBeInstanceOf(Failure);
        return;
      }
      expect(parseChord(formatChord(chord))).toEqual(chord);
    }),
    { numRuns: 3000 },
  );
});
