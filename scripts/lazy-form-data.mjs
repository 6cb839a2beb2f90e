// Takes the place of the global in the bundles.
// oRPC tests every message against it, and Node loads all of fetch at its first mention.
export class FormData {
  constructor(...args) {
    return new globalThis["FormData"](...args);
  }

  static [Symbol.hasInstance](value) {
    return value?.[Symbol.toStringTag] === "FormData";
  }
}
