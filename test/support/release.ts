import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { put } from "./machine.js";

/** What was taken from the built release. These files never change; a later release gets a folder of its own. */
export const RELEASE = resolve("test/fixtures/release-a2ab18e");

const TIME_DIGITS = 9;

/**
 * Fills a throw-away home with what the release wrote: `.intentic/host`, `.intentic/hub` and the `work` folder.
 * Returns the ids of its changes, oldest first, and the hub's tokens. The fixture's README says what was done.
 */
export function installReleaseState(home, { sandboxUrl = "https://sandbox.test" } = {}) {
  const source = join(RELEASE, "home");
  const names = readdirSync(source, { recursive: true }).filter((name) => statSync(join(source, name)).isFile());
  const storedIds = names.flatMap((name) => /(?:changes|trash)[\\/](\w{12})\.json$/.exec(name)?.[1] ?? []).toSorted();

  // An id begins with its time, and old changes are pruned, so the ids are moved to just before now.
  const start = Date.now() - storedIds.length;
  const changeIds = storedIds.map(
    (id, index) => (start + index).toString(36).padStart(TIME_DIGITS, "0") + id.slice(TIME_DIGITS),
  );
  const withNewIds = (text) => storedIds.reduce((result, id, index) => result.replaceAll(id, changeIds[index]), text);

  for (const folder of ["host", "hub"]) mkdirSync(join(home, ".intentic", folder), { recursive: true, mode: 0o700 });
  for (const name of names) {
    const text = withNewIds(readFileSync(join(source, name), "utf8"))
      .replaceAll("{{SANDBOX}}", sandboxUrl)
      .replace(/{{HOME}}([\w./-]*)/g, (_whole, rest) => JSON.stringify(join(home, rest)).slice(1, -1));
    put(join(home, withNewIds(name)), text, { mode: 0o600 });
  }
  return { sandboxUrl, changeIds, hubTokens: JSON.parse(readFileSync(join(RELEASE, "hub-tokens.json"), "utf8")) };
}
