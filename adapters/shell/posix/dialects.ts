import { shQuote } from "../../process/sh-quote.js";
import { type Dialect, SCRIPT_FD } from "../launch/dialect.js";

export const fishQuote = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;

/** The script leaves the command here. Evaluated from the script itself, its line numbers would be off. */
const COMMAND = "__intentic_command";

function announce(printf: string, marker: string | undefined): string {
  const print = `${printf} '\\036%s\\036' ${marker}`;
  return marker === undefined ? "" : `${print}; ${print} >&2; `;
}

const BARE = { bash: ["--noprofile", "--norc"], zsh: ["-f"], sh: [] };

/** Models write Bash. With these, zsh reads unmatched globs, `=word`, `$list`, `${a[0]}` and `echo` as Bash does. */
const AS_BASH =
  "\\builtin setopt no_nomatch no_bad_pattern no_equals no_bare_glob_qual no_multios sh_word_split glob_subst " +
  "ksh_arrays bash_rematch bsd_echo; ";

/** In zsh `path` is PATH, and `status` is read-only. A command that sets one as its own gets an ordinary variable. */
function withOwnVariables(command: string): string {
  const sets = (name: string): boolean =>
    new RegExp(String.raw`(^|[\s;&|({])${name}=(?!\()|\b(for|read(\s+-\w+)*(\s+\w+)*?)\s+${name}\b`).test(command);
  const names = ["path", "status"].filter(sets);
  return names.length === 0 ? command : `() { local -h ${names.join(" ")}; eval ${shQuote(` ${command}`)}; }`;
}

function bourne(family: keyof typeof BARE, cat: string): Dialect {
  // The word that gets past a profile's own `cd` or `printf`.
  const builtin = family === "sh" ? "\\command" : "\\builtin";
  return {
    announcesEnd: false,
    args({ path, bare }) {
      const extendPath = (bare ? [] : path)
        .map(shQuote)
        .map((folder) => `case :$PATH: in *:${folder}:*) ;; *) PATH=\${PATH:+$PATH:}${folder};; esac; `);
      return [
        ...(bare ? BARE[family] : ["-l"]),
        "-c",
        `${extendPath.join("")}export PATH; eval "$(exec ${shQuote(cat)} <&${SCRIPT_FD})"; eval "$${COMMAND}"`,
      ];
    },
    // The line sent back says that the command began, even if the profile sent both streams elsewhere.
    // The braces make a script that arrived in part a syntax error.
    // The space keeps a leading dash from being an option of `eval`.
    script: ({ command, folder, marker, preamble }) =>
      `{ ${preamble ? `${preamble}; ` : ""}${builtin} cd -- ${shQuote(folder)} || exit; ` +
      `${marker === undefined ? "" : `${builtin} echo >&${SCRIPT_FD}; `}exec ${SCRIPT_FD}<&-; ` +
      `${announce(`${builtin} printf`, marker)}` +
      `${COMMAND}=${shQuote((family === "zsh" ? withOwnVariables(command) : command).replace(/^-/, " -"))}; ` +
      `${family === "zsh" ? AS_BASH : ""}}`,
  };
}

function fish(cat: string): Dialect {
  return {
    announcesEnd: false,
    args({ path }) {
      const extendPath = path
        .map(fishQuote)
        .map((folder) => `contains -- ${folder} $PATH; or set -gx PATH $PATH ${folder}; `);
      return ["-l", "-c", `${extendPath.join("")}eval (${fishQuote(cat)} <&${SCRIPT_FD} | string collect)`];
    },
    script: ({ command, folder, marker, preamble = "" }) =>
      `begin; ${preamble}\nbuiltin cd ${fishQuote(folder)}; or exit; ${announce("builtin printf", marker)}\n` +
      `eval ${fishQuote(command)}\nend`,
  };
}

export function posixDialect(family: "bash" | "zsh" | "fish" | "sh", cat: string): Dialect {
  return family === "fish" ? fish(cat) : bourne(family, cat);
}
