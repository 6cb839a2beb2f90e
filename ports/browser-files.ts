import type { Chunks } from "./fs.js";
import type { Rect, Size } from "./geometry.js";

/** What a screenshot is of, in CSS pixels. */
export interface Scene {
  readonly viewport: Size;
  /** The viewport, the whole page or the element, measured from the page's top left corner. */
  readonly subject: Rect;
}

export interface Framing {
  readonly area: Rect;
  /** Pixels of the picture for each CSS pixel. */
  readonly scale: number;
}

export interface ShotRequest<Element> {
  readonly of: "viewport" | "page" | Element;
  /** The viewport has this size for the picture, and its own again afterwards. */
  readonly size: Partial<Size>;
  readonly frame: (scene: Scene) => Framing;
}

export interface Shot extends Scene, Framing {
  readonly png: Uint8Array;
}

/** The browser gets a file's content and never its path, so it can't come to read another. */
export interface Upload {
  readonly name: string;
  readonly content: Chunks;
}

export interface Uploading {
  readonly files: readonly Upload[];
  readonly submit: boolean;
}

/** A download that the browser holds in a place of its own, until it is discarded or the browser closes. */
export interface Download {
  /** Chosen by the site, and untrusted. */
  readonly name: string;
  readonly receivedBytes: number;
  /** Never rejects. */
  readonly ended: Promise<"complete" | "broken" | "too large">;
  /** Once it is complete. */
  content(): Chunks;
  /** Stops it, and removes what has arrived. Never rejects. */
  discard(): Promise<void>;
}

/** For all the downloads that one browser holds at a time. */
export const DOWNLOAD_LIMITS = { count: 20, bytes: 1024 ** 3 } as const;

/** The PDF that a tab shows. A local one has no `bytes`, since it is to be read through the gate. */
export interface ShownPdf {
  readonly bytes?: Uint8Array;
  /** It answered a form, and the bytes are what its address alone gives. */
  readonly mayDiffer?: boolean;
}
