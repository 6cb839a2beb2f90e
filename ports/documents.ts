export interface DocumentPart {
  /** Such as `page 2`, `sheet "Costs"` or `footnotes`. */
  readonly name: string;
  /** Lines joined by LF. A table row is one line, with tabs between its cells. */
  readonly text: string;
}

export interface DocumentText {
  readonly parts: readonly DocumentPart[];
  /** Sentences on what is missing from the text, which a search could so have missed. */
  readonly gaps: readonly string[];
  /** A sentence on how to take the text. */
  readonly remark?: string;
}

export interface Unreadable {
  readonly fault:
    | "scanned"
    | "without text"
    | "encrypted"
    | "damaged"
    | "in another format"
    | "over a limit"
    | "parser failed";
  /** Completes "The file …", and holds none of its content. */
  readonly reason: string;
}

export interface DocumentsPort {
  /** Callers check this before they load a document. */
  readonly maxBytes: number;
  /** The text of a PDF, docx or xlsx file, told apart by content. Rejects only when `signal` stops it. */
  read(bytes: Uint8Array, signal: AbortSignal): Promise<DocumentText | Unreadable>;
}
