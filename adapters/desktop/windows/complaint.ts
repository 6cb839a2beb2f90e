import { stripVTControlCharacters } from "node:util";

const SHOWN_CHARS = 400;
const ENTITIES: Readonly<Record<string, string>> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

/** Given an encoded command, PowerShell writes its errors as XML. */
function fromXml(xml: string): string {
  return [...xml.matchAll(/<S S="Error">([^<]*)/g)]
    .map(([, text]) => text)
    .join("")
    .replace(/_x([\dA-F]{4})_/g, (_all, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/&(\w+);/g, (all, name: string) => ENTITIES[name] ?? all);
}

/** What PowerShell's stderr says, on one line and without its quotation of the script. */
export function complaintIn(stderr: string): string {
  const text = stderr.includes("<Objs") ? fromXml(stderr) : stderr.replace("#< CLIXML", "");
  return stripVTControlCharacters(text)
    .replace(/^(\+ .*|Line \||\s*\d+ \|.*|\s*\|[ ~]*|\s*\+ CategoryInfo.*)$/gm, "")
    .replace(/^\s*[|+] /gm, "")
    .replace(/\s+/g, " ")
    .trim()
    .slice(-SHOWN_CHARS);
}
