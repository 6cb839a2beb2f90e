/**
 * An expected failure, worded for the model or the owner: the cause, then what to do.
 * Its first line goes to the audit log, so file contents and typed text belong on later lines.
 */
export class Failure extends Error {}

/** The call was not allowed to go on. It is answered and audited as a refusal. */
export class Refused extends Failure {
  override readonly name = "Refused";
}

/** For a step that the call can do without. */
export function orRefused<T>(attempt: Promise<T>): Promise<T | Refused> {
  return attempt.catch((error: unknown) => {
    if (error instanceof Refused) return error;
    throw error;
  });
}

/** For a step whose failure changes nothing about what comes next. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Node 20 has no name for a quota's error, only its number on Linux or macOS. */
const QUOTA_ERRNOS: readonly unknown[] = [-122, -69];

/** The system's error code, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if ("errno" in error && QUOTA_ERRNOS.includes(error.errno)) return "EDQUOT";
  return "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export const isDiskFull = (error: unknown): boolean => ["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "");
