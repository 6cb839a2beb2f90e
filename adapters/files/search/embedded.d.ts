declare module "embedded:ripgrep" {
  /** A path inside the binary, which can be read but not run. */
  const path: string;
  export default path;
}
