// Which spellings of a word each shell passes on as Bash does, with nothing expanded. What is not listed is not plain.

const whole = (pattern: string): RegExp => new RegExp(`^(?:${pattern})$`, "u");

const LETTER = String.raw`\p{L}\p{M}\p{N}_`;
/** A tilde is a home folder at the start and after `=` or `:`, but not in `HEAD~1`. */
const INNER_TILDE = String.raw`(?<=\w)~`;
/** In some East Asian locales, a backslash after other text is read as part of that character. */
const ESCAPE = String.raw`(?<![^\0-~])\\[ -~]`;

const BASH = whole(
  String.raw`(?:[${LETTER}\-./:=+,@%^]|${INNER_TILDE}|(?<!^)#|${ESCAPE}|'[^']*'|"(?:[^"\\$\x60!]|${ESCAPE})*")+`,
);

/** One quoted piece, at the end: zsh may read `''` as a quote. `=ls` is a path in zsh, and `%self` a number in fish. */
const OTHER_UNIX = whole(
  String.raw`(?![=%]|''.|"".)(?:[${LETTER}\-./:+,@%]|(?<![=:])=|${INNER_TILDE})*(?:'[^'\\]*'|"[^"\\$\x60!]*")?`,
);

/**
 * Windows joins the words into one line again, and for a program such as npm.cmd, cmd.exe then reads that line. So even
 * quoted text may hold nothing that either acts on. PowerShell splits `-a.b` and `.'a'`, and may drop `--` or `''`.
 */
const WINDOWS_TEXT = String.raw`[${LETTER} \-./:=+,@#]`;
const POWERSHELL = whole(
  String.raw`(?!=|--$|-(?!-).*[.:])(?:[${LETTER}\-./:=+]|${INNER_TILDE}|(?<=\w)@)+|` +
    String.raw`(?:--[\w\-]+=)?(?:'(?:${WINDOWS_TEXT}|\\(?!'))+'|"${WINDOWS_TEXT}+")`,
);

/** Whether `spelling` is a plain word in that shell. A shell that is not known here gets the strictest reading. */
export function isPlainWord(spelling: string, isProgram: boolean, shellName: string): boolean {
  const shell = shellName.split(/[\\/]/).at(-1) ?? "";
  if (/^bash(-?[\d.]+)?$/.test(shell)) return BASH.test(spelling);
  if (/^(zsh(-?[\d.]+)?|fish|sh|dash|ash|[mo]?ksh(93)?|yash)$/.test(shell)) return OTHER_UNIX.test(spelling);
  // To PowerShell, a quoted first word is a value and no program.
  return POWERSHELL.test(spelling) && !(isProgram && /['"]/.test(spelling));
}
