import { shQuote } from "../../process/sh-quote.js";
import { type Dialect, SCRIPT_FD } from "../launch/dialect.js";

const fishQuote = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;

/** The script leaves the command here. Evaluated from the script itself, its line numbers would be off. */
const COMMAND = "__intentic_command";

function announce(printf: string, marker: string | undefined): string {
  const print = `${printf} '\\036%s\\036' ${marker}`;
  return marker === undefined ? "" : `${print}; ${print} >&2; `;
}

/** `builtin` is the word that gets past a profile's own `cd` or `printf`. */
function bourne(builtin: string, cat: string): Dialect {
  return {
    announcesEnd: false,
    args({ path }) {
      const extendPath = path
        .map(shQuote)
        .map((folder) => `case :$PATH: in *:${folder}:*) ;; *) PATH=\${PATH:+$PATH:}${folder};; esac; `);
      return [
        "-l",
        "-c",
        `${extendPath.join("")}export PATH; eval "$(exec ${shQuote(cat)} <&${SCRIPT_FD})"; eval "$${COMMAND}"`,
      ];
    },
    // The line sent back says that the command began, even if the profile sent both streams elsewhere.
    // The braces make a script that arrived in part a syntax error.
    // The space keeps a leading dash from being an option of `eval`.
    script: ({ command, folder, marker }) =>
      `{ ${builtin} cd -- ${shQuote(folder)} || exit; ` +
      `${marker === undefined ? "" : `${builtin} echo >&${SCRIPT_FD}; `}exec ${SCRIPT_FD}<&-; ` +
      `${announce(`${builtin} printf`, marker)}` +
      `${COMMAND}=${shQuote(command.replace(/^-/, " -"))}; }`,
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
    script: ({ command, folder, marker }) =>
      `begin; builtin cd ${fishQuote(folder)}; or exit; ${announce("builtin printf", marker)}\n` +
      `eval ${fishQuote(command)}\nend`,
  };
}

export function posixDialect(family: "bash" | "zsh" | "fish" | "sh", cat: string): Dialect {
  return family === "fish" ? fish(cat) : bourne(family === "sh" ? "\\command" : "\\builtin", cat);
}
