const MASK = "***";

const SECRET_WORD =
  String.raw`(?:secret|token|passw(?:or)?d|passphrase|pwd|pass(?![a-z])|credentials?|api[_-]?key|` +
  String.raw`(?:\w[_-]|(?<![\w-]))key(?![a-z])|[_-]auth(?![a-z])|signature)`;

// A mask should not swallow what a shell would run, so it stops at a substitution, and at a separator among words.
const WORD = String.raw`(?:[^\s"'\x60$&;|()<>\\]|\\(?!")|\$(?![('{]))+`;
const inQuotes = (open: string, mark: string): string =>
  String.raw`${open}(?![\s;&|])(?:(?:[^${mark}\n\x60$;&|]|\$(?!\()){1,8192}|` +
  String.raw`(?:[^${mark}\s\x60$]|\$(?!\()){1,8192})${mark}`;
/** Neither a variable nor a plain setting is a secret. */
const VALUE =
  String.raw`(?!=|"?\$[\w{]|(?:on|off|true|false|yes|no|none|null)(?![\w-]))` +
  String.raw`(?:${inQuotes(String.raw`\\?"`, '"')}|${inQuotes(String.raw`\$?'`, "'")}|${WORD})`;

const rule = (kept: string, masked: string, flags = "gi"): RegExp => new RegExp(`(${kept})${masked}`, flags);
const flagOf = (program: string, flag: string): string =>
  String.raw`\b(?:${program})\s[^\n;|&]{0,500}?(?<=\s)(?:${flag})`;

/** Each keeps its first part and masks the rest. Repeats are bounded, since a command can be a megabyte long. */
const RULES: readonly RegExp[] = [
  rule("-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----", String.raw`(?:(?:\s|\\n){1,8}[A-Za-z\d+/=]{20,})+`, "g"),
  rule(String.raw`\bBearer[ \t]{1,8}|\bAuthorization:[ \t]{0,8}(?:[a-z]{1,20}[ \t]{1,8}|(?![a-z]{1,20}[ \t]))`, VALUE),
  rule(String.raw`\bCookie:[ \t]{0,8}`, String.raw`[\w.-]{1,100}=${WORD}(?:;[ \t]?[\w.-]{1,100}=${WORD})*`),
  rule(
    String.raw`${SECRET_WORD}[\w-]{0,40}(?:=|["']?[ \t]{1,8}=[ \t]{1,8}|\\?["']:[ \t]{0,8})|` +
      String.raw`(?:\b(?:x|private|api)-[\w-]{0,20}?${SECRET_WORD}|password):[ \t]{0,8}`,
    VALUE,
  ),
  rule(
    String.raw`(?:^|\s)(?:--?[\w-]{0,30}?(?:secret|token|password|passphrase|api-?key|access-key)|` +
      String.raw`--pair|sshpass -p)[ \t]{1,8}`,
    `(?!-)${VALUE}`,
  ),
  rule(
    String.raw`(?:^|[\s;])(?:set(?:x|env)?|set -\w{1,3}|configure set)[ \t]{1,8}` +
      String.raw`\w{0,40}?${SECRET_WORD}\w{0,40}[ \t]{1,8}`,
    VALUE,
  ),
  rule(String.raw`://[^\s/:@]{0,200}:`, String.raw`[^\s/"'\x60;&|()]{1,500}(?=@)`),
  rule(flagOf("curl", String.raw`(?:-u|--user)[ =]?["']?[^\s:"']{1,200}:`), WORD, "g"),
  rule(`${flagOf(String.raw`mysql\w{0,8}`, "-p")}|${flagOf("login", "-p ")}`, VALUE, "g"),
  // A real token holds a long unbroken run, which tells it from a name such as sk-learn-experiments.
  rule(
    String.raw`\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[abprs]-|npm_|hf_|AKIA|AIza|eyJ)`,
    String.raw`(?=[\w.-]{0,200}?[A-Za-z\d]{16})[\w.-]+`,
    "g",
  ),
];

/** Masks what looks like a secret and leaves the rest whole. */
export function maskSecrets(text: string): string {
  return text === "" ? text : RULES.reduce((masked, pattern) => masked.replace(pattern, `$1${MASK}`), text);
}
