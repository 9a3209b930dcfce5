// Runs the `*.test.ts` files of the client library, the games' pages and the monitoring. Node.js 20
// cannot read TypeScript, so they are bundled first, in the same way as the pages.

import { spawnSync } from "node:child_process";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: [
    "clients/typescript/test/*.test.ts",
    "games/**/page/test/*.test.ts",
    "k8s/monitoring/test/*.test.ts",
  ],
  outdir: "node_modules/.cache/gamegrid-tests",
  outExtension: { ".js": ".mjs" },
  bundle: true,
  external: ["@grafana/grafana-foundation-sdk", "typescript", "ws", "yaml"],
  platform: "node",
  format: "esm",
  sourcemap: "inline",
  metafile: true,
});
const flags = ["--enable-source-maps", "--test", "--test-timeout=120000", "--test-reporter=spec"];
const { status } = spawnSync(process.execPath, [...flags, ...Object.keys(metafile.outputs)], {
  stdio: "inherit",
});
process.exitCode = status ?? 1;
