import type { DocumentPart, Unreadable } from "../../ports/documents.js";

/** A parser reports as it goes, so that what came before a limit is not lost. */
export type Report = { part: DocumentPart } | { gap: string } | { remark: string };
export type Tell = (report: Report) => void;
export type Message = Report | { end: Unreadable | undefined };

export const MAX_TEXT_CHARS = 16_000_000;

export class NotReadable extends Error {
  readonly unreadable: Unreadable;

  constructor(fault: Unreadable["fault"], reason: string) {
    super(reason);
    this.unreadable = { fault, reason };
  }
}

export const DAMAGED: Unreadable = { fault: "damaged", reason: "is damaged or incomplete" };
export const encrypted = (): NotReadable => new NotReadable("encrypted", "is encrypted, and needs a password to open");

/** Text for one cell of a row, which must stay one line. */
export const inOneCell = (text: string): string => text.replace(/\s*[\t\r\n]\s*/g, " ").trim();
