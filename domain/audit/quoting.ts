/** How a POSIX shell would read a character. */
export const BARE = 0;
export const QUOTED = 1;
/** In a comment, or after something that shells read differently, such as a here-document. */
const UNSURE = 2;

/** The quoting in force before each character of a command, found in one pass. */
export function quotingOf(text: string): Uint8Array {
  const quoting = new Uint8Array(text.length + 1).fill(UNSURE);
  const outer: string[] = [];
  // A backslash before a quote ends a Windows path in PowerShell, and escapes the quote elsewhere.
  const hasWindowsPath = /\b[A-Za-z]:\\|\.\\\w/.test(text);
  let open = "";
  for (let at = 0; at < text.length; at++) {
    const [char, next] = [text[at], text[at + 1]];
    quoting[at] = open === "" ? BARE : QUOTED;
    if (char === "\\" && open !== "'") {
      if (hasWindowsPath && (next === '"' || next === "'")) break;
      at++;
    } else if (open.endsWith("'")) {
      if (char === "'") open = "";
    } else if (char === "`") {
      break;
    } else if (char === "(" && (open === "" || text[at - 1] === "$")) {
      outer.push(open);
      open = "";
    } else if (open === '"') {
      if (char === '"') open = "";
    } else if (char === '"' || char === "'") {
      open = char === "'" && text[at - 1] === "$" ? "$'" : char;
    } else if (char === ")") {
      open = outer.pop() ?? "";
    } else if (char === "#" && /^[\s;&|(]?$/.test(text[at - 1] ?? "")) {
      at = text.indexOf("\n", at);
      if (at < 0) break;
    } else if (char === "<" && next === "<") {
      if (text[at + 2] !== "<") break;
      at += 2;
    }
  }
  return quoting;
}
