import { scanGitConfig } from "../../ports/git-config.js";

export interface GitSetting {
  /** `section.name` in lower case, without the subsection. */
  readonly key: string;
  readonly value: string;
}

/** Every setting in a git config file, repeated ones included. */
export function parseGitConfig(file: string): GitSetting[] {
  return scanGitConfig(file).flatMap(({ section, name, value }) => (name ? { key: `${section}.${name}`, value } : []));
}
