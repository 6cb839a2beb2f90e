// The types of `@intentic/host/ports`, where they are wider than ours: a program written against a release must
// go on compiling, though permits now name what they grant and more methods take one.
import type { Chunks } from "./fs.js";
import type { HistoryPort } from "./history.js";
import type * as permits from "./permit.js";
import type * as ports from "./ports.js";

// oxlint-disable-next-line typescript/no-explicit-any -- An adapter passes on whatever permit it was given.
type Unnamed = any;

export type Permit = permits.Permit<Unnamed>;
export type PathPermit<A extends permits.Access = permits.Access> = permits.PathPermit<A, Unnamed>;

type PermitOptional<Method> = Method extends (...args: [...infer Rest, infer Last]) => infer Result
  ? Last extends permits.Permit
    ? (...args: [...Rest, permit?: Last]) => Result
    : Method
  : Method;

/** Only a history that has `version` is given other versions than these. */
interface ReleasedHistory extends Omit<HistoryPort, "save"> {
  save(id: string, version: "before" | "undone", content: Chunks, permit: permits.Permit<"write">): Promise<string>;
}

export type History = { [Name in keyof ReleasedHistory]: PermitOptional<ReleasedHistory[Name]> };

export interface Ports extends Omit<ports.Ports, "history"> {
  readonly history: History;
}
