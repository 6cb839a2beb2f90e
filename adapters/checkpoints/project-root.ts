import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

const REPOSITORY = [".git", ".hg", ".jj"];
const PACKAGE = `package.json pyproject.toml setup.py Cargo.toml go.mod pom.xml build.gradle build.gradle.kts Gemfile
  composer.json mix.exs pubspec.yaml Package.swift`.split(/\s+/);

/**
 * The repository around `folder`, else the package, else the folder, but nothing above `ceiling`.
 * A repository of dotfiles or a stray package.json does not make the home folder everything's project.
 */
export function projectRoot(folder: string, ceiling: string, home: string): string {
  for (const markers of [REPOSITORY, PACKAGE]) {
    for (let here = folder; here !== home && here !== dirname(here); here = dirname(here)) {
      if (markers.some((name) => existsSync(join(here, name)))) return here.length < ceiling.length ? ceiling : here;
    }
  }
  return folder;
}
