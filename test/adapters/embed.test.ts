import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";
import styles from "../../adapters/hub/page/styles.css?raw";
import { powerShellDialect } from "../../adapters/shell/powershell/dialect.js";
import { embedForEsbuild } from "../../scripts/embed.mjs";
import { put, scratch } from "../support/machine.js";

async function embedded(folder, specifier) {
  const { outputFiles } = await build({
    stdin: { contents: `import text from "${specifier}"; globalThis.text = text;`, resolveDir: folder },
    bundle: true,
    write: false,
    plugins: [embedForEsbuild],
  });
  return runInNewContext(`${outputFiles[0].text}; text`);
}

test("a file saved with Windows line ends is embedded like a clean one", async () => {
  const folder = scratch();
  put(join(folder, "style.css"), "a {\r\n  content: '`${é}\\\\';\r\n}\r\n");
  expect(await embedded(folder, "./style.css?raw")).toBe("a {\n  content: '`${é}\\\\';\n}\n");
});

test("a script brings its imports along, and cannot end the element that it is put in", async () => {
  const folder = scratch();
  put(join(folder, "tag.ts"), 'export const tag: string = "</script>";');
  put(join(folder, "main.ts"), 'export { tag } from "./tag.js";');
  const script = await embedded(folder, "./main.ts?script");
  expect(script).not.toContain("</script");
  expect(runInNewContext(`${script}; exported.tag`)).toBe("</script>");
});

test("tests get a style sheet's real text", () => {
  expect(styles).toContain("color-scheme");
});

test("PowerShell's files reach its command line as one line without a double quote", () => {
  const args = powerShellDialect("win32").args({ path: ["C:\\bin"], input: "closed", source: "stdin", spare: true });
  expect(args.at(-1)).toContain("GetScriptBlock");
  expect(args.at(-1)).not.toMatch(/["\n#]/);
});
