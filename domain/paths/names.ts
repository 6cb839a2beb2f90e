import type { PathRules } from "./path-rules.js";

/** A real path's folder and last name. A root has no name. */
export function splitPath({ separator }: PathRules, path: string): { folder: string; name: string } {
  const cut = path.lastIndexOf(separator);
  const folder = path.slice(0, cut);
  return { folder: folder === "" || folder.endsWith(":") ? folder + separator : folder, name: path.slice(cut + 1) };
}

export function joinPath({ separator }: PathRules, folder: string, name: string): string {
  return folder.endsWith(separator) ? folder + name : folder + separator + name;
}

/** Whether a path as typed can only mean a folder, which resolving it hides. */
export function namesFolder({ separator }: PathRules, typed: string): boolean {
  return /\/\.?$/.test(typed.replaceAll(separator, "/"));
}
