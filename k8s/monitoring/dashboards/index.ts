import { entities } from "./entities.js";
import { gateways } from "./gateways.js";
import { overview } from "./overview.js";
import { partition } from "./partition.js";
import { timewarp } from "./timewarp.js";

export const FOLDER = "k8s/chart/dashboards";

/** The text of each file in the folder, by its name. */
export const files = Object.fromEntries(
  Object.entries({ entities, gateways, overview, partition, timewarp }).map(([name, dashboard]) => [
    `${name}.json`,
    `${JSON.stringify(dashboard, null, 2)}\n`,
  ]),
);
