import type { Scan, ScanOptions } from "../../ports/checkpoints.js";

/** What the scanner does for the process that started it. Each request and reply is a line of JSON. */
export interface Requests {
  root(folder: string, ceiling: string, home: string): string;
  scan(root: string, options: ScanOptions): Scan;
  keep(root: string, id: string, except: readonly string[]): number;
}

export type Result = { readonly value: unknown } | { readonly problem: string; readonly pastLimit: boolean };

export type Reply = Result & { readonly knowsLargeProject: boolean };
