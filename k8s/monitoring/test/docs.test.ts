import assert from "node:assert/strict";
import { test } from "node:test";

import { metrics, read } from "./catalog.js";

test("the manual has a row for every metric, with its type and labels, and no other", () => {
  const rows = read("docs/monitoring.md").matchAll(/^\| `(gamegrid_\w+)(?:{(.*?)})?` \| (\w+) /gm);
  const documented = [...rows].map(([, name, labels = "", type]) => [name, type, labels].join(" "));
  const real = metrics.map(({ name, type, labels }) => {
    // The manual says once that the metrics of nodes have this label.
    const others = [...labels.keys()].filter((label) => label !== "zone_node");
    return [name, type, others.join(",")].join(" ");
  });
  assert.deepEqual(documented.sort(), real.sort());
});

test("the manual and the runbook name only metrics that exist", () => {
  const names = new Set(metrics.map(({ name }) => name));
  for (const page of ["docs/monitoring.md", "docs/runbook.md"]) {
    for (const name of read(page).match(/(?<=`)gamegrid_\w+/g) ?? []) {
      assert.ok(names.has(name), `${page} names ${name}`);
    }
  }
});
