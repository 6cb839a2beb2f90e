import { expect, test } from "vitest";
import { EchoWatch } from "../../domain/jobs/echo.js";

function recorded(typed, output) {
  const [watch, lines] = [new EchoWatch(), []];
  watch.typed(typed, (line) => lines.push(line));
  watch.output(Buffer.from(output));
  return lines;
}

test.each([
  ["wrapped with bare line feeds", "$ rm \u001b[A\r\r\n\r\n\u001b[4C-r \u001b[A\r\r\n\r\n\u001b[7Cdocs\r\n"],
  ["drawn after late output", "done\r\n$ \u001b[Krm -r docs\u001b[K <hint>\r\n"],
  ["echoed after late output", "done\r\nrm -r docs\r\n"],
])("a command is on record when it is %s", (_how, output) => {
  expect(recorded("rm -r docs\n", output)).toEqual(["rm -r docs"]);
});

test("a passphrase that the terminal hid is not, though a program repeats it", () => {
  expect(recorded("two words\n", "\r\nWelcome two words\r\n")).toEqual([]);
});
