/** `note` is a fault in something that no grant needs. */
export type Grade = "ok" | "note" | "FAIL";

export interface Finding {
  readonly check: string;
  readonly grade: Grade;
  readonly detail: string;
}

/** `fine` is what to say when there is no problem. */
export function finding(check: string, problem: string | undefined, needed: boolean, fine: string): Finding {
  return problem === undefined
    ? { check, grade: "ok", detail: fine }
    : { check, grade: needed ? "FAIL" : "note", detail: problem };
}
