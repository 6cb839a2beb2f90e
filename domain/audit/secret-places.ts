// Where programs take a secret. Every repeat is bounded, since a command can be a megabyte long.
const { raw } = String;

const SECRET_WORD =
  raw`(?:secret|token|passw(?:or)?d|passphrase|pwd|pass(?![a-z])|credentials?|(?:api|access|private|account|auth)key|` +
  raw`(?:\w[_-]|(?<![\w-]))key(?![a-z])|[_-](?:auth|pw|pat)(?![a-z])|signature|(?<=[?&])sig(?==))`;
const GAP = raw`[ \t]{1,8}`;
/** The words of one command, up to a later one. */
const LATER = raw`(?=\s)[^\n;|&]{0,300}?(?<=\s)`;

/** A flag that means a secret only to these programs. */
const flagOf = (programs: string, flag: string): string => raw`\b(?:${programs})(?:\.exe)?${LATER}(?:${flag})`;

export interface SecretPlace {
  /** Matches up to the secret's first character. */
  readonly lead: RegExp;
  /** The secret's own shape, where it is not simply the value that follows. */
  readonly shape?: RegExp;
  /** What must come after it. */
  readonly before?: RegExp;
}

const place = (lead: string, flags = "gi", shape?: string, before?: string): SecretPlace => ({
  lead: new RegExp(lead, flags),
  shape: shape === undefined ? undefined : new RegExp(shape, "y"),
  before: before === undefined ? undefined : new RegExp(before, "iy"),
});

const COOKIE = raw`[\w.-]{1,100}=(?:[^\s"'\x60$&;|()<>\\])+`;
/** What is piped to an interpreter is code, whatever its flags say. */
const READS_SECRET =
  raw`(?![ \t]{0,8}(?:sudo |env )?(?:\S{0,40}/)?` +
  raw`(?:(?!ssh)\w{0,4}sh|python[\d.]{0,5}|node|perl|ruby|xargs|tee|iex)\s)` +
  raw`[^\n;|&]{0,300}?(?:(?:pass\w{0,6}|token|secret|key)-stdin|--with-token|--stdin|--passphrase-fd|` +
  raw`-pass(?:in)? stdin|\bsudo(?: -\w{1,8}){0,4} -[a-z]{0,3}S|(?<![\w/])(?:ch|smb)?passwd\b|` +
  raw`\bsecret (?:create|set|put)\b|` +
  raw`(?<=\s)login\b|\bcryptsetup\b|\bkinit\b|ConvertTo-SecureString)`;

export const SECRET_PLACES: readonly SecretPlace[] = [
  place("-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----", "g", raw`(?:(?:\s|\\n){1,8}[A-Za-z\d+/=]{20,})+`),
  // Headers.
  place(raw`\bBearer${GAP}|\bAuthorization["']?[ \t]?[:=][ \t]{0,8}(?:["']?[a-z]{1,20}${GAP}|(?!["']?[a-z]{1,20} ))`),
  place(raw`\bCookie:[ \t]{0,8}|\s(?:--cookie|-b)${GAP}["']?`, "gi", raw`${COOKIE}(?:;[ \t]?${COOKIE})*`),
  place(
    raw`(?:(?:(?:-H|--header)[ =]?["']?|\b(?:x|private|api)-)[\w-]{0,40}?${SECRET_WORD}[\w-]{0,20}|` +
      raw`password|api_?key):[ \t]{0,8}`,
  ),
  // Assignments, queries, JSON and flags with `=`.
  place(raw`${SECRET_WORD}[\w-]{0,40}(?:\}?=|["'\]}]{0,2}${GAP}=[ \t]{0,8}|\\?["']:[ \t]{0,8})|--pair=`),
  // Flags with a space or, in PowerShell, a colon.
  place(
    raw`(?<!\S)(?:--?(?!no-|with-|ask-)[\w-]{0,30}?(?:secret|token|passw(?:or)?d|passphrase|(?<!by)pass|pwd|` +
      raw`(?:api|access|secret|account|auth|license|master|encryption)-?key|secret-string)|` +
      raw`--(?:pair|pw|auth|creds|otp))(?:${GAP}|:)(?!-)|\s--key${GAP}(?=["']?[\w+=-]{16,200}(?![\w./+=-]))`,
  ),
  // Settings given as a name and a value.
  place(
    raw`(?:(?<![^\s;])(?:setx|setenv|set(?: -\w{1,3})?)|\bconfig(?: --\w{1,10})?)${GAP}` +
      raw`[\w./:@-]{0,80}?${SECRET_WORD}\w{0,40}${GAP}(?!-)|` +
      raw`SetEnvironmentVariable\(["']\w{0,40}?${SECRET_WORD}\w{0,40}["'], ?|` +
      raw`\b(?:ConvertTo-SecureString(?: -(?:String|AsPlainText|Force)){0,3}|IDENTIFIED BY|vault login)${GAP}(?!-)|` +
      raw`\bPASSWORD${GAP}(?=')(?<=\b(?:USER|ROLE) [^\n;]{1,100})|\s/(?:pass|password|rp):|\bpass:(?=\S)`,
  ),
  place(raw`://[^\s/:@]{0,200}:`, "g", raw`[^\s/"'\x60;&|()]{1,500}(?=@)`),
  // A token in place of a user name.
  place(raw`\bhttps?://`, "g", raw`[\w-]{20,200}(?=@|:x-oauth-basic@)`),
  place(
    [
      flagOf("curl|https?|xh", raw`(?:-[a-zA-Z]{0,5}[uU]|--(?:proxy-)?user|-a)[ =]?["']?[^\s:"']{0,200}:(?!//)`),
      flagOf(raw`mysql\w{0,8}|mariadb[\w-]{0,8}|7z[az]?|(?:un)?rar`, "-p"),
      flagOf(raw`login|twine|mongo\w{0,8}`, `-p${GAP}`),
      raw`\bsshpass${GAP}-p[ \t]{0,8}`,
      flagOf("redis-cli|valkey-cli", `(?:-a|AUTH|auth)${GAP}`),
      flagOf("nmcli", `password${GAP}`),
      raw`\bcargo login${GAP}(?!-)`,
      flagOf(raw`sqlcmd|bcp|(?:un)?zip|ipmitool|mosquitto_\w{3}`, `-P${GAP}`),
      flagOf(raw`ldap\w{1,8}|security add-\w{1,10}-password`, `-w${GAP}`),
      flagOf("ssh-keygen", `-[NP]${GAP}`),
      flagOf("openssl|nuget", `-[kK]${GAP}`),
      flagOf("plink|pscp|putty", `-pw${GAP}`),
      flagOf("smbclient", raw`-U ?["']?[^\s%]{1,100}%`),
      flagOf("secret set", raw`(?:-b|--body|--value)[ =]`),
      flagOf(raw`htpasswd -\w{0,4}b\w{0,4}`, raw`(?=[^\s;&|]{1,200}[ \t]{0,8}(?:$|[\n;&|]))`),
      raw`\bnet user [^\s/]{1,100} (?![/*])`,
    ].join("|"),
    "g",
  ),
  // Standard input.
  place(
    raw`\b(?:echo(?: -[neE]{1,2})?|printf(?: ["']?%s(?:\\n)?["']?)?|Write-Output)${GAP}|(?<=^|[;\n] ?)(?=["'])`,
    "g",
    undefined,
    raw`[ \t]{0,8}\|(?!\|)${READS_SECRET}`,
  ),
  place(raw`<<<(?<=(?:-stdin|--with-token|sudo -S|passwd| login)\b[^\n;|&]{0,200})[ \t]{0,8}`, "g"),
  // A real token holds a long unbroken run, which tells it from a name such as sk-learn-experiments.
  place(
    raw`\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[abprs]-|npm_|hf_|pypi-|A[KS]IA|AIza|eyJ)`,
    "g",
    raw`(?=[\w.-]{0,200}?[A-Za-z\d]{16})[\w.-]+`,
  ),
];
