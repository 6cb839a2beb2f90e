import { embedForEsbuild } from "./embed.mjs";

/** Gives `importer` a stand-in for a module that it loads at its start, and that this program never has it use. */
function without(name, filter, importer, contents) {
  return {
    name,
    setup(builder) {
      builder.onResolve({ filter }, (found) =>
        importer.test(found.importer) ? { path: name, namespace: name } : undefined,
      );
      builder.onLoad({ filter: /./, namespace: name }, () => ({ contents }));
    },
  };
}

export const bundleOptions = {
  plugins: [
    embedForEsbuild,
    // The MCP SDK needs Ajv only for elicitation and output schemas.
    without(
      "ajv",
      /\/ajv-provider\.js$/,
      /modelcontextprotocol/,
      "export class AjvJsonSchemaValidator { getValidator() { " +
        'throw new Error("JSON Schema validation is not bundled."); } }',
    ),
    // `ws` needs zlib only for compression, which the agent and the hub leave off.
    without("zlib", /^zlib$/, /permessage-deflate/, "module.exports = {};"),
  ],
  alias: { bufferutil: "./scripts/frame-mask.cjs" },
  inject: ["scripts/lazy-form-data.mjs"],
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  // Each dynamic import becomes a file of its own, so an idle agent never reads what it has not used.
  splitting: true,
  chunkNames: "chunks/[name]-[hash]",
  minify: true,
  legalComments: "linked",
  mainFields: ["module", "main"],
  external: ["node-pty", "@vscode/ripgrep", "utf-8-validate"],
  // Bundled CommonJS libraries call require().
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
  logLevel: "warning",
};
