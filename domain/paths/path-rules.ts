import type { Platform } from "../../ports/machine.js";

/** How one platform spells and compares paths. Pure, so any platform's rules run anywhere. */
export interface PathRules {
  readonly separator: "/" | "\\";
  isAbsolute(path: string): boolean;
  /** The absolute spelling of `path`, starting at `base` if it is relative. */
  absolute(path: string, base: string): string;
  /** Why this spelling can't name an ordinary file. */
  fault(path: string): string | undefined;
  /** The form in which two spellings of one path are equal. */
  fold(path: string): string;
}

const posix: PathRules = {
  separator: "/",
  isAbsolute: (path) => path.startsWith("/"),
  // `..` stays, because after a symlink it means the parent of the target.
  absolute: (path, base) =>
    `/${(path.startsWith("/") ? path : `${base}/${path}`)
      .split("/")
      .filter((part) => part !== "" && part !== ".")
      .join("/")}`,
  fault: (path) => (path.includes("\0") ? "it contains a NUL character" : undefined),
  fold: (path) => path,
};

const WINDOWS_ROOT = /^(?:[a-z]:(?=\\)|\\\\[^\\]+\\[^\\]+)/i;
const RESERVED_NAME = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|$)/i;

function withBackslashes(path: string): string {
  return path
    .replaceAll("/", "\\")
    .replace(/^\\\\\?\\UNC\\/i, "\\\\")
    .replace(/^\\\\\?\\(?=[a-z]:\\)/i, "");
}

const windows: PathRules = {
  separator: "\\",
  isAbsolute: (path) => WINDOWS_ROOT.test(withBackslashes(path)),
  absolute(path, base) {
    let whole = withBackslashes(path);
    if (!WINDOWS_ROOT.test(whole))
      whole = whole.startsWith("\\") ? `${WINDOWS_ROOT.exec(base)?.[0] ?? ""}${whole}` : `${base}\\${whole}`;
    const root = WINDOWS_ROOT.exec(whole)?.[0] ?? "";
    const parts: string[] = [];
    // Windows itself removes `..` before it looks at the disk.
    for (const part of whole.slice(root.length).split("\\")) {
      if (part === "..") parts.pop();
      else if (part !== "" && part !== ".") parts.push(part);
    }
    return `${root}\\${parts.join("\\")}`;
  },
  fault(path) {
    const whole = withBackslashes(path);
    if (/^\\\\[.?]\\|^\\\?\?\\/.test(whole)) return "it is a device path";
    if (/^[a-z]:(?!\\)/i.test(whole)) return "a drive letter must be followed by a backslash";
    if (whole.startsWith("\\\\") && !WINDOWS_ROOT.test(whole)) return "a network path needs a server and a share";
    for (const part of whole.replace(/^[a-z]:/i, "").split("\\")) {
      if (part.includes(":")) return "a colon names an alternate data stream";
      if (/[\u0000-\u001f<>"|?*]/.test(part))
        return 'Windows allows no control character and none of < > " | ? * in a name';
      if (RESERVED_NAME.test(part)) return "it contains a name that Windows reserves for a device";
      if (/[. ]$/.test(part) && part !== "." && part !== "..")
        return "a name ends in a dot or a space, which Windows drops";
    }
    return undefined;
  },
  // NTFS maps one character to one, and keeps look-alikes such as the dotless i apart from ASCII.
  fold: (path) =>
    path.replace(/[a-z]+|[^\u0000-\u007f]/g, (letters) => {
      const upper = letters.toUpperCase();
      return upper.toLowerCase() === letters ? upper : letters;
    }),
};

const darwin: PathRules = { ...posix, fold: (path) => path.normalize("NFD").toUpperCase().toLowerCase() };

export function pathRules(platform: Platform): PathRules {
  return { linux: posix, darwin, win32: windows }[platform];
}

/** Whether `path` is `folder` or lies below it. Both are absolute and free of `..`. */
export function contains(rules: PathRules, folder: string, path: string): boolean {
  return containsFolded(rules, rules.fold(folder), rules.fold(path));
}

export function containsFolded({ separator }: PathRules, folder: string, path: string): boolean {
  return (
    path.startsWith(folder) &&
    (path.length === folder.length || path[folder.length] === separator || folder.endsWith(separator))
  );
}

/** Replaces a leading `~` with the home folder. */
export function expandHome(rules: PathRules, home: string, path: string): string {
  return path === "~" || path.startsWith("~/") || path.startsWith(`~${rules.separator}`) ? home + path.slice(1) : path;
}
