import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SECRET } from "./soak-link.js";

const contentOf = (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

export function checkConfig({ stateDir, links, violation }) {
  try {
    const saved = JSON.parse(contentOf(join(stateDir, "config.json"))).links.map(({ token }) => token);
    if (saved.join() !== links.map(({ sandbox }) => sandbox.token).join()) violation("config.json lost a link");
  } catch (error) {
    violation(`config.json is torn: ${error.message}`);
  }
}

/** How many calls were recorded as started, by sandbox and by path or command. */
function startsOnRecord({ stateDir, violation }) {
  const starts = new Map();
  for (const name of readdirSync(stateDir).filter((file) => /^audit.*\.jsonl$/.test(file))) {
    for (const line of contentOf(join(stateDir, name)).split("\n").filter(Boolean)) {
      try {
        const { phase, sandbox, args } = JSON.parse(line);
        const key = `${sandbox} ${args?.path ?? args?.command}`;
        if (phase === "start") starts.set(key, (starts.get(key) ?? 0) + 1);
      } catch {
        violation(`${name} has a torn line`);
      }
    }
  }
  return starts;
}

/** Compares the disk with what the calls were told. Returns how many files it checked. */
export function checkFiles(soak) {
  const { home, stateDir, links, violation } = soak;
  if (
    readdirSync(join(home, "outside")).join() !== "secret" ||
    contentOf(join(home, "outside", "secret")) !== SECRET ||
    existsSync(join(home, "work0x"))
  )
    violation("a file outside the grant changed");
  const trash = join(stateDir, "trash");
  const inTrash = new Set(
    readdirSync(trash, { recursive: true })
      .filter((name) => name.endsWith(".txt"))
      .map((name) => contentOf(join(trash, name))),
  );
  const starts = startsOnRecord(soak);

  for (const { sandbox, folder, files, trashed, forbidden, own } of links) {
    for (const [file, { may, landed, command }] of files) {
      const content = contentOf(join(folder, file));
      if (!may.includes(content))
        violation(`${file} is torn or lost: it holds ${JSON.stringify(content?.slice(0, 40))}`);
      if (content === undefined && may[0] && !inTrash.has(may[0]))
        violation(`${file} is gone, and is not in the trash`);
      const changes = command ? Number(content !== undefined) : landed + Number(content !== may[0]);
      if ((starts.get(`${sandbox.url} ${command ?? file}`) ?? 0) < changes)
        violation(`a change to ${file} is not in the audit log`);
    }
    if (trashed.some((content) => !inTrash.has(content))) violation("a trashed file is not in the trash");
    for (const file of forbidden) if (existsSync(join(folder, file))) violation(`a refused command made ${file}`);
    for (const file of readdirSync(folder))
      if (!files.has(file) && !own.includes(file)) violation(`${file} was left behind`);
  }
  return links.reduce((total, { files }) => total + files.size, 0);
}
