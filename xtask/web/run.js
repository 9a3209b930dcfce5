// usage: node xtask/web/run.js SCRIPT.ts [ARGUMENT...]
// Node.js 20 cannot read TypeScript, so the script is bundled first. It runs in this process.

import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const [script = ""] = process.argv.splice(2, 1);
const outfile = resolve("node_modules/.cache/gamegrid-scripts", `${script}.mjs`);
await build({
  entryPoints: [script],
  outfile,
  bundle: true,
  external: ["playwright-core", "ws"],
  platform: "node",
  format: "esm",
  sourcemap: "inline",
});
process.setSourceMapsEnabled(true);
await import(pathToFileURL(outfile).href);
