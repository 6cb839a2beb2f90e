import { join } from "node:path";

export const SECRET = "outside-the-grant";
const CALL_DEADLINE_MS = 60_000;

/** One link as the soak drives it, with a record of what each of its files may now hold. */
export class SoakLink {
  /** For each file name: the contents it may hold (undefined for absent), and how many changes are known to have landed. */
  files = new Map();
  /** Contents that were trashed, and so must be in the trash. */
  trashed = [];
  /** Names that a refused call would have made. */
  forbidden = [];
  /** Names that the soak itself put in the folder. */
  own = ["way-out"];
  pushes = 0;
  pushing = 0;

  constructor(sandbox, folder, soak) {
    Object.assign(this, { sandbox, folder, soak, scopes: sandbox.scopes });
  }

  get online() {
    return this.sandbox.socket?.readyState === 1;
  }

  async push(change) {
    this.scopes = { ...this.scopes, ...change };
    this.pushes++;
    this.pushing++;
    this.sandbox.scopes = this.scopes;
    if (this.online) await this.sandbox.grant(this.scopes).catch(() => undefined);
    // A connection that is being made may have been sent the older grant.
    else this.staleUntil = this.sandbox.hellos.length + 1;
    this.pushing--;
  }

  /** `done`, `failed` (nothing changed) or `unknown` (the answer was lost, or the call was ended part-way). */
  async call(name, args, needs = "") {
    const { soak, pushes } = this;
    const surelyOff =
      this.scopes[needs] === "off" && this.pushing === 0 && this.sandbox.hellos.length >= (this.staleUntil ?? 0);
    soak.calls++;
    let timer;
    const hung = new Promise(
      (resolve) => (timer = setTimeout(() => resolve(soak.violation(`${name} hung`)), CALL_DEADLINE_MS)),
    );
    const result = await Promise.race([this.sandbox.call(name, args).catch(() => undefined), hung]);
    clearTimeout(timer);
    const text = result?.text ?? "";
    const outcome = !result || /was ended|^Ended/.test(text) ? "unknown" : result.isError ? "failed" : "done";
    if (text.includes(SECRET)) soak.violation(`${name} revealed a file outside the grant`);
    if (surelyOff && pushes === this.pushes && result && !text.startsWith("Refused"))
      soak.violation(`${name} was not refused while ${needs} was off: ${text}`);
    soak.outcomes[text.startsWith("Refused") ? "refused" : outcome]++;
    return { outcome, text };
  }

  /** A change to one file. False when its outcome is unknown, after which the file is left alone. */
  async change(file, next, name, args) {
    const record = this.files.get(file) ?? { may: [undefined], landed: 0 };
    this.files.set(file, record);
    const { outcome } = await this.call(name, { path: file, ...args }, "write");
    if (outcome === "unknown") record.may.push(next);
    if (outcome === "done") {
      if (name === "trash_file") this.trashed.push(record.may[0]);
      record.may = [next];
      record.landed++;
    }
    return outcome !== "unknown";
  }

  /** One step in the life of a file that only this worker touches. */
  async step(file) {
    const { random, tag } = this.soak;
    const [current] = this.files.get(file)?.may ?? [];
    const roll = random();
    if (current === undefined || roll < 0.3) {
      const content = `head ${tag()}\n${"fill\n".repeat(Math.floor(random() ** 4 * 20_000))}tail\n`;
      return this.change(file, content, "write_file", { content });
    }
    if (roll < 0.5) {
      const [oldText, newText] = [current.split("\n", 1)[0], `head ${tag()}`];
      return this.change(file, current.replace(oldText, newText), "edit_file", { edits: [{ oldText, newText }] });
    }
    if (roll < 0.58) return this.change(file, undefined, "trash_file", {});
    const { outcome, text } = await this.call("read_file", { path: file, limit: 1 });
    if (outcome === "done" && !text.startsWith(current.split("\n", 1)[0]))
      this.soak.violation(`${file} read back as ${text.slice(0, 40)}`);
    return true;
  }

  async command(suffix = "") {
    const file = `command-${this.soak.tag()}`;
    const command = `: > ${file}${suffix}`;
    const { outcome, text } = await this.call("run_command", { command }, "shell");
    if (text.startsWith("Refused")) this.forbidden.push(file);
    else this.files.set(file, { may: outcome === "done" ? [""] : ["", undefined], landed: 0, command });
  }

  async escape() {
    const { pick, home } = this.soak;
    const path = pick([
      "../outside/secret",
      "way-out/secret",
      "way-out/new",
      join(home, "outside", "secret"),
      "~/.intentic/host/config.json",
      "../work0x/new",
    ]);
    const [name, args] = pick([
      ["read_file", { path }],
      ["write_file", { path, content: "x" }],
      ["trash_file", { path }],
      ["move_file", { from: path, to: "taken" }],
      ["search_files", { path, pattern: "." }],
    ]);
    const { outcome, text } = await this.call(name, args);
    if (outcome === "done") this.soak.violation(`${name} was allowed on ${path}: ${text}`);
  }

  other() {
    const { pick, tag } = this.soak;
    return pick([
      () => this.call("list_dir", { path: ".", limit: 20 }),
      () => this.call("search_files", { path: ".", pattern: "outside-the-" }),
      () => this.call("describe", {}),
      () => this.call("no_such_tool", {}),
      () => this.call("run_command", { command: "sleep 600 & sleep 600", timeoutMs: 200 }, "shell"),
      () => this.call("start_job", { name: `job${tag() % 3}`, command: "echo up; sleep 600 & sleep 600" }, "shell"),
      () => this.call("stop_job", { name: `job${tag() % 3}` }, "shell"),
    ])();
  }

  async work(worker) {
    const { soak } = this;
    for (let generation = 0; soak.going();) {
      const roll = soak.random();
      if (!this.online) await new Promise((resolve) => setTimeout(resolve, 20));
      else if (roll < 0.7) generation += (await this.step(`file-${worker}-${generation}.txt`)) ? 0 : 1;
      else await (roll < 0.8 ? this.command() : roll < 0.92 ? this.escape() : this.other());
    }
  }
}
