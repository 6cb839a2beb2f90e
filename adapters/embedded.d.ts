/** The text of a file, put in by the build. */
declare module "*?raw" {
  const text: string;
  export default text;
}

/** A TypeScript file and its imports, bundled by the build into one script that leaves its exports in `exported`. */
declare module "*?script" {
  const code: string;
  export default code;
}

declare module "*?folder" {
  const json: string;
  export default json;
}
