import type { Environment } from "../../ports/machine.js";
import { trace } from "./links.js";
import type { Mounts } from "./mounts.js";
import { withoutLogin } from "./package-settings.js";

const SESSION_VARIABLE = new RegExp(
  "^(DBUS_|SSH_|GPG_|GNOME_KEYRING|DOCKER_|CONTAINER_|VSCODE_|KITTY_|WEZTERM_|HYPRLAND_|PULSE_|" +
    "TMUX|KRB5|INTENTIC_(?!HOST_TREE$)|(WAYLAND_)?DISPLAY$|XAUTHORITY$|" +
    "XDG_RUNTIME_DIR$|(SWAY|I3)SOCK$|STY$|SESSION_MANAGER$|NOTIFY_SOCKET$|TMPDIR$)",
);
const SECRET_VARIABLE = /TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|API_?KEY|_KEY(_|$)|_PAT$|_AUTH$|_SESSION_/i;
/** These go together: git refuses to run with a part of them, and a value may be a token. */
const GIT_SETTING = /^GIT_CONFIG_(COUNT|PARAMETERS|(KEY|VALUE)_\d+)$/;
const SCRATCH_VARIABLE = /CACHE(_?(DIR|HOME|FOLDER))?$|^TE?MP$/i;

/** Without a variable that names a cache it could not write, a tool makes one in the private home. */
export function confinedEnvironment(env: Environment, mounts: Mounts): Environment {
  const isUnwritable = (path: string): boolean =>
    path.startsWith("/") && !["write", "scratch"].includes(mounts.kindAt(trace(path).real) ?? "");
  const isRemoved = (name: string, value = ""): boolean =>
    [SESSION_VARIABLE, SECRET_VARIABLE, GIT_SETTING].some((pattern) => pattern.test(name)) ||
    (SCRATCH_VARIABLE.test(name) && isUnwritable(value));
  const kept = Object.entries(env)
    .filter(([name, value]) => !isRemoved(name, value))
    // Without its login, the company's proxy would let nothing through.
    .map(([name, value]) => [name, /_proxy$/i.test(name) ? value : value && withoutLogin(value)]);
  return Object.fromEntries([...kept, ...mounts.variables]);
}
