import dbus, { type MessageBus } from "@homebridge/dbus-native";
import { Failure } from "../../ports/failure.js";
import type { Environment } from "../../ports/machine.js";
import type { PromptAnswer } from "../../ports/prompt.js";
import { ANSWER_ELSEWHERE, answerNamed, escapeMarkup, HEADING, LONGEST_SHOWING_S, rowsOf } from "./prompter.js";

const NAME = "org.freedesktop.Notifications";
const SERVER = { path: "/org/freedesktop/Notifications", interface: NAME };
const BUS = { destination: "org.freedesktop.DBus", path: "/org/freedesktop/DBus", interface: "org.freedesktop.DBus" };
const CALL_DEADLINE_MS = 5000;
/** The urgency that stays on the screen until it is answered. */
const CRITICAL = 2;

/** No server says how much it shows, so these are cautious. GNOME gets none, as it joins lines into one. */
const COLUMNS = 30;
const USUAL_ROWS = 5;
const ROWS = new Map([
  ["dunst", 11],
  ["mako", 3],
  ["gnome-shell", 0],
]);

interface Message {
  readonly sender?: string;
  readonly member?: string;
  readonly body?: readonly unknown[];
}

/** A connection to the desktop's notification server, for one question. */
export class Notifications {
  readonly #client: MessageBus;
  readonly #broken: Promise<never>;
  /** The server's unique name, which the bus puts on its messages and on nobody else's. */
  #server = NAME;
  #capabilities: readonly unknown[] = [];
  #rows = 0;

  private constructor(busAddress: string) {
    // The library's types leave this function out.
    const library = dbus as unknown as { createClient(options: object): MessageBus };
    this.#client = library.createClient({ busAddress, authMethods: ["EXTERNAL"] });
    this.#broken = new Promise((_, reject) => {
      const fail = (): void => reject(new Failure("The session bus can't be reached."));
      this.#client.connection.on("error", fail).on("end", fail);
    });
    this.#broken.catch(() => undefined);
  }

  /** Undefined when the session has no server that answers. */
  static async open(env: Environment): Promise<Notifications | undefined> {
    const { DBUS_SESSION_BUS_ADDRESS: named, XDG_RUNTIME_DIR: runtime } = env;
    const address = named || (runtime && `unix:path=${runtime}/bus`);
    if (!address) return undefined;
    let opened: Notifications | undefined;
    try {
      opened = new Notifications(address);
      // This call starts a server that is started on demand.
      opened.#capabilities = [await opened.#call("GetCapabilities")].flat();
      opened.#server = String(await opened.#call("GetNameOwner", "s", [NAME], BUS));
      opened.#rows = ROWS.get(String(await opened.#call("GetServerInformation"))) ?? USUAL_ROWS;
      return opened;
    } catch {
      opened?.close();
      return undefined;
    }
  }

  /** Whether the server has buttons, and would show this text whole and as it is. */
  canAsk(text: string): boolean {
    const has = (capability: string): boolean => this.#capabilities.includes(capability);
    // Some servers that claim to know no markup still drop tags.
    const staysText = has("body-markup") || !/[<&]/.test(text);
    return has("actions") && has("body") && staysText && rowsOf(text, COLUMNS) <= this.#rows;
  }

  /** A click on the body invokes the action named `default`, or on some servers the first. */
  ask(text: string, signal: AbortSignal): Promise<PromptAnswer> {
    const body = this.#capabilities.includes("body-markup") ? escapeMarkup(text) : text;
    return this.#show(body, ["deny", "Deny", "allow", "Allow"], signal);
  }

  async pointElsewhere(signal: AbortSignal): Promise<PromptAnswer> {
    await this.#show(ANSWER_ELSEWHERE, [], signal);
    return "none";
  }

  close(): void {
    this.#client.connection.stream.destroy();
  }

  async #show(body: string, actions: readonly string[], signal: AbortSignal): Promise<PromptAnswer> {
    for (const rule of [`sender='${this.#server}',interface='${NAME}'`, `member='NameOwnerChanged',arg0='${NAME}'`])
      await this.#call("AddMatch", "s", [`type='signal',${rule}`], BUS);
    signal.throwIfAborted();
    const hints = [["urgency", ["y", CRITICAL]]];
    const notification = ["intentic-host", 0, "dialog-question", HEADING, body, actions, hints, 0];
    const shown = this.#call("Notify", "susssasa{sv}i", notification);
    let withdraw = (): void => undefined;
    const answered = new Promise<PromptAnswer>((resolve) => {
      withdraw = () => resolve("none");
      this.#client.connection.on("message", ({ sender, member, body: [about, action] = [] }: Message) => {
        if (sender === BUS.destination && member === "NameOwnerChanged") withdraw();
        // Any program on the bus can send a signal straight to us, whatever we subscribed to.
        if (sender !== this.#server || (member !== "ActionInvoked" && member !== "NotificationClosed")) return;
        shown.then((id) => id === about && resolve(answerNamed(action)), withdraw);
      });
    });
    const timer = setTimeout(withdraw, LONGEST_SHOWING_S * 1000);
    signal.addEventListener("abort", withdraw);
    try {
      const id = await shown;
      const answer = await Promise.race([answered, this.#broken]);
      await this.#call("CloseNotification", "u", [id]).catch(() => undefined);
      return answer;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", withdraw);
    }
  }

  #call(member: string, signature?: string, body?: unknown[], to?: typeof BUS): Promise<unknown> {
    let timer: NodeJS.Timeout | undefined;
    const reply = new Promise((resolve, reject) => {
      const fail = (why: string): void => reject(new Failure(`The notification server ${why}.`));
      timer = setTimeout(() => fail(`did not answer within ${CALL_DEADLINE_MS / 1000} s`), CALL_DEADLINE_MS);
      const message = { ...(to ?? { ...SERVER, destination: this.#server }), member, signature, body };
      this.#client.invoke(message, (error, value) => (error ? fail(`refused (${error.name})`) : resolve(value)));
    });
    return Promise.race([reply, this.#broken]).finally(() => clearTimeout(timer));
  }
}
