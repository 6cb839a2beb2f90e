import { posix } from "node:path";
import { crc32 } from "node:zlib";
import { unzipSync } from "fflate";
import { SaxesParser } from "saxes";
import { NotReadable } from "./parsing.js";

const MAX_UNPACKED_MIB = 256;
const CHUNK_BYTES = 1024 * 1024;

/** Names are without their prefixes, which differ between programs. */
export interface Element {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string>>;
  readonly children: Element[];
  text: string;
}

interface Link {
  readonly id: string | undefined;
  readonly type: string;
  readonly part: string;
}

const unprefixed = (name: string): string => name.slice(name.indexOf(":") + 1);

export const childrenOf = (parent: Element | undefined, name: string): Element[] =>
  parent?.children.filter((child) => child.name === name) ?? [];

export const at = (parent: Element | undefined, ...path: string[]): Element | undefined =>
  path.reduce((element, name) => element?.children.find((child) => child.name === name), parent);

export const isOn = (value: string | undefined): boolean => value === "1" || value === "true" || value === "on";

/** The zip of XML parts that a docx or xlsx file is. Only the parts that are asked for are unpacked. */
export class OfficePackage {
  readonly #zip: Buffer;
  #room = MAX_UNPACKED_MIB * 1024 * 1024;

  constructor(zip: Buffer) {
    this.#zip = zip;
  }

  #unpack(part: string): Uint8Array | undefined {
    const [bytes] = Object.values(
      unzipSync(this.#zip, {
        filter: ({ name, originalSize }) => {
          if (name.replaceAll("\\", "/").toLowerCase() !== part.toLowerCase()) return false;
          // fflate keeps no more than the stated size, so a false one gains nothing.
          if ((this.#room -= originalSize) >= 0) return true;
          throw new NotReadable("over a limit", `unpacks to more than ${MAX_UNPACKED_MIB} MiB`);
        },
      }),
    );
    if (!bytes) return undefined;
    // fflate neither checks nor tells a part's checksum, but the zip holds that of an intact part.
    const checksum = Buffer.alloc(4);
    checksum.writeUInt32LE(crc32(bytes));
    if (this.#zip.lastIndexOf(checksum) < 0) throw new Error("A part's checksum is wrong.");
    return bytes;
  }

  /** An element that `consume` returns true for is left out of the tree, so a long sheet is never held whole. */
  tree(part: string, consume?: (element: Element) => boolean): Element {
    const bytes = this.#unpack(part);
    if (!bytes) throw new Error("A part is missing.");
    return parse(bytes, consume);
  }

  /** The parts that a part refers to. Whatever lies outside the file is left out. */
  links(part: string): Link[] {
    const folder = posix.dirname(part);
    const bytes = this.#unpack(posix.join(folder, "_rels", `${posix.basename(part)}.rels`));
    return childrenOf(bytes && parse(bytes), "Relationship")
      .filter(({ attributes }) => attributes.TargetMode !== "External")
      .map(({ attributes: { Id: id, Type = "", Target = "" } }) => ({
        id,
        type: posix.basename(Type),
        part: posix.join(Target.startsWith("/") ? "." : folder, Target),
      }));
  }

  linked(part: string, type: string, consume?: (element: Element) => boolean): Element[] {
    return this.links(part)
      .filter((link) => link.type === type)
      .map((link) => this.tree(link.part, consume));
  }
}

/** saxes reads no DTD, so an entity can neither name a file nor multiply. */
function parse(bytes: Uint8Array, consume?: (element: Element) => boolean): Element {
  const top: Element = { name: "", attributes: {}, children: [], text: "" };
  const open = [top];
  const current = (): Element => open.at(-1) ?? top;
  const parser = new SaxesParser({ position: false });
  parser.on("opentag", (tag) => {
    const attributes: Record<string, string> = {};
    for (const name in tag.attributes) attributes[unprefixed(name)] = tag.attributes[name] as string;
    open.push({ name: unprefixed(tag.name), attributes, children: [], text: "" });
  });
  parser.on("text", (text) => void (current().text += text));
  parser.on("cdata", (text) => void (current().text += text));
  parser.on("closetag", () => {
    const element = open.pop();
    if (element && !consume?.(element)) current().children.push(element);
  });
  const decoder = new TextDecoder(bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8");
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES)
    parser.write(decoder.decode(bytes.subarray(start, start + CHUNK_BYTES), { stream: true }));
  parser.close();
  return top.children[0] ?? top;
}
