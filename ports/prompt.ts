/** A yes-or-no question for the owner. Every text is plain, with hidden characters already made visible. */
export interface Prompt {
  readonly title: string;
  readonly body: string;
  /** Fires when the question has been answered elsewhere, or has run out. */
  readonly signal: AbortSignal;
}

/** `none` is a dismissal, a time-out or a computer with no desktop. Only a press of the button is an `allow`. */
export type PromptAnswer = "allow" | "deny" | "none";

export interface PromptPort {
  /** Resolves once the question has left the screen. Never rejects. */
  ask(prompt: Prompt): Promise<PromptAnswer>;
  /** Why no question could be shown on this desktop, with the fix. */
  problem(): Promise<string | undefined>;
}
