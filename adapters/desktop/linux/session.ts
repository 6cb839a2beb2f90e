import { Unavailable } from "../../../ports/desktop.js";
import { Programs, type DesktopDeps } from "../common/programs.js";
import { LOG_IN } from "../common/display-socket.js";
import { desktopEnvironment, sessionKind } from "./display.js";

export interface DesktopSession {
  readonly kind: "Wayland" | "X11";
  readonly programs: Programs;
}

/** Looked up for each call, since the user logs in and out while the agent runs. */
export async function currentSession(deps: DesktopDeps): Promise<DesktopSession> {
  const env = await desktopEnvironment(deps);
  const kind = sessionKind(env);
  if (!kind) throw new Unavailable("This computer has no graphical session that the agent can see.", LOG_IN);
  return { kind, programs: new Programs(deps, env) };
}
