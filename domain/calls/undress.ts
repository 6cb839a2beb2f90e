import { isRecord } from "../common/records.js";

/** The part of a JSON Schema that says what a value should be. */
export interface Shape {
  readonly type?: string | readonly string[];
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly required?: readonly string[];
  readonly items?: Shape;
  readonly enum?: readonly unknown[];
  readonly minimum?: number;
  readonly const?: unknown;
  readonly anyOf?: readonly Shape[];
}

/** Bookkeeping that clients add, spelled without case or separators. None could change what a call does. */
const CLIENT_KEY = new RegExp(
  "^(?:(?:tool|toolcall|tooluse|call|request|session|conversation|chat|thread|message|trace|run|correlation)id|" +
    "tool|toolname|meta|metadata|progresstoken|traceparent|chatinput|randomstring|requestheartbeat|innerthoughts|" +
    "taskprogress|explanation|waitforprevious(?:tools)?)$",
);
/** Keys under which a client may put all the arguments. */
const WRAPPERS = ["arguments", "args", "input", "kwargs", "params", "parameters"];
/** Optional arguments whose empty text is a value: it clears the clipboard, or answers a prompt with nothing. */
const EMPTY_IS_A_VALUE = ["text", "promptText"];
const MAX_STRINGIFIED = 3;

const folded = (name: string): string => name.toLowerCase().replace(/[\s_$-]/g, "");

function isClientKey(name: string, value: unknown, declared: readonly string[]): boolean {
  if (declared.some((known) => folded(known) === folded(name))) return false;
  // n8n passes on its chat trigger's own fields.
  return /^[_$]/.test(name) || CLIENT_KEY.test(folded(name)) || (name === "action" && value === "sendMessage");
}

const isBlank = (value: unknown): boolean => value === null || value === undefined || value === "";
const isPlaceholder = (value: unknown): boolean =>
  isBlank(value) || (typeof value === "object" && Object.values(value as object).every(isBlank));

/** A client that must fill every field puts 0 for a number. Where 0 is not allowed, it can mean nothing else. */
function isZeroFill(value: unknown, { minimum = 0, properties }: Shape): boolean {
  if (!isRecord(value)) return value === 0 && minimum > 0;
  const fields = Object.entries(value);
  return fields.every(([, inner]) => inner === 0) && fields.some(([name]) => isZeroFill(0, properties?.[name] ?? {}));
}

/** What a string spells where no string is due. */
function spelled(given: unknown): unknown {
  let value = given;
  for (let depth = 0; depth < MAX_STRINGIFIED && typeof value === "string"; depth++) {
    const text = value.trim();
    if (/^(?:|none|null|undefined)$/i.test(text)) return undefined;
    try {
      value = JSON.parse(/^(?:true|false)$/i.test(text) ? text.toLowerCase() : text);
    } catch {
      break;
    }
  }
  return value;
}

function undressRecord(given: Record<string, unknown>, shape: Shape): unknown {
  const { properties = {}, required = [] } = shape;
  const declared = Object.keys(properties);
  const entries = Object.entries(given).flatMap(([name, dressed]): [string, unknown][] => {
    if (!declared.includes(name))
      return isPlaceholder(dressed) || isClientKey(name, dressed, declared) ? [] : [[name, dressed]];
    const value = undress(dressed, properties[name] as Shape);
    const keepsEmpty = required.includes(name) || (value === "" && EMPTY_IS_A_VALUE.includes(name));
    const isEmpty = isPlaceholder(value) || isZeroFill(value, properties[name] as Shape);
    return value === null || value === undefined || (!keepsEmpty && isEmpty) ? [] : [[name, value]];
  });
  const [[onlyName, inner] = [""], ...others] = entries;
  const wrapped = others.length === 0 && WRAPPERS.includes(onlyName) && !declared.includes(onlyName) && spelled(inner);
  if (isRecord(wrapped) && !WRAPPERS.some((name) => name in wrapped)) return undressRecord(wrapped, shape);
  return Object.fromEntries(entries);
}

/** Takes off what a client did to a value on its way. What stays unclear is left as it is, for the schema to refuse. */
export function undress(given: unknown, outer: Shape): unknown {
  const choices = (outer.anyOf ?? [outer]).filter(({ type }) => type !== "null");
  const [shape] = choices;
  const [type, ...otherTypes] = [shape?.type ?? []].flat().filter((name) => name !== "null");
  if (!shape || !type || choices.length > 1 || otherTypes.length > 0) return given;
  if (type === "string") {
    // A larger number has already lost digits.
    const isExact = typeof given === "number" && Math.abs(given) <= Number.MAX_SAFE_INTEGER;
    if (isExact || typeof given === "boolean") return String(given);
    if (shape.enum && !shape.enum.includes(given) && spelled(given) === undefined) return undefined;
    const allowed = shape.enum ?? [shape.const];
    const same = (one: unknown): boolean => typeof one === "string" && folded(one) === folded(given as string);
    return (typeof given === "string" && allowed.find(same)) || given;
  }
  const value = spelled(given);
  if (type === "boolean" && (value === 0 || value === 1)) return value === 1;
  if (type === "object" && isRecord(value)) return undressRecord(value, shape);
  const list = isRecord(value) && !isPlaceholder(value) && shape.items?.type === "object" ? [value] : value;
  return type === "array" && Array.isArray(list) ? list.map((item) => undress(item, shape.items ?? {})) : value;
}
