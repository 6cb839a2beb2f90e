import type { Confinement } from "../../ports/permit.js";
import { quote } from "../common/text.js";

const OWNER_CAN_RUN = "The owner can run this step, or lift the limit with `intentic-host limit --lift confine`.";
const HIDDEN = "a file that the owner hides can't be opened. Go on without it, or ask the owner.";
const SYSTEM = /^\/(usr|etc|s?bin|lib\w*|opt|dev|proc|sys|tmp|var|nix)(\/|$)/;
const MISSING = /No such file or directory|ENOENT|does not exist|can't cd to/;

const HINTS: readonly (readonly [RegExp, (confinement: Confinement) => string | false])[] = [
  [
    /Read-only file system|resource busy/i,
    ({ writable }) =>
      writable
        ? "it can change only the allowed folders and its private home and /tmp. Toolchains, protected places and " +
          "git's hooks are read-only, so install into the project. If the home folder is allowed, its top level is " +
          "too, and write_file can make a new folder there."
        : 'it can change no file while "Create and change files" is off.',
  ],
  [/no new privileges|sudo: .*(setuid|owned by uid)|are you root\?/, () => `it can't become root. ${OWNER_CAN_RUN}`],
  [/(Cannot|failed to) connect to the docker/i, () => `Docker is out of its reach. ${OWNER_CAN_RUN}`],
  [
    /open display|Missing X server|Failed to connect to (\w+ )?bus/i,
    () => `it has no desktop session. ${OWNER_CAN_RUN}`,
  ],
  [
    /denied \(publickey|Host key verification|could not read Username|\bE401\b|ENEEDAUTH|401 (Client|Unauth)/,
    () => `the owner's keys and tokens are kept from it. ${OWNER_CAN_RUN}`,
  ],
  [/: Permission denied|EACCES/, ({ hide }) => hide.length > 0 && HIDDEN],
];

const missingLines = (output: string): string[] =>
  output.split("\n").filter((line) => line.length < 1000 && MISSING.test(line));

/** A hidden folder looks empty. The command's own folder is not known here, so each allowed one is tried. */
function namesHiddenPath(output: string, confinement: Confinement): boolean {
  if (confinement.hide.length === 0) return false;
  return missingLines(output)
    .flatMap((line) => line.split(/[\s:'"‘’`]+/).filter((word) => word.includes("/")))
    .flatMap((path) => (path.startsWith("/") ? [path] : confinement.folders.map((folder) => `${folder}/${path}`)))
    .some((path) => confinement.isHidden(path.replaceAll("/./", "/")));
}

function unseenPath(output: string, { folders }: Confinement, home: string): string | undefined {
  const isIn = (folder: string, path: string): boolean => `${path}/`.startsWith(`${folder}/`);
  return missingLines(output)
    .flatMap((line) => line.match(/(?<=^|[\s'"‘`])\/[^\s:'"’`]+/g) ?? [])
    .find((path) => !folders.some((folder) => isIn(folder, path)) && (isIn(home, path) || !SYSTEM.test(path)));
}

/** Where a confined command's errors look like the confinement's doing, says so and what to do. */
export function confinementHint(errors: string, confinement: Confinement | undefined, home: string): string[] {
  if (!confinement) return [];
  const unseen = unseenPath(errors, confinement, home);
  const hint =
    HINTS.map(([sign, words]) => sign.test(errors) && words(confinement)).find(Boolean) ??
    (namesHiddenPath(errors, confinement) ? HIDDEN : undefined) ??
    (unseen !== undefined &&
      `it sees the allowed folders, the system and toolchains, and ${quote(unseen)} may lie outside them. ` +
        "The owner can allow its folder.");
  return hint ? [`The command is confined (\`intentic-host limit\`): ${hint}`] : [];
}
