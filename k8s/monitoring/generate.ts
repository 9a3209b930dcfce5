// Writes the chart's dashboards. `npm run build` runs it.

import { writeFileSync } from "node:fs";

import { files, FOLDER } from "./dashboards/index.js";

for (const [name, text] of Object.entries(files)) writeFileSync(`${FOLDER}/${name}`, text);
