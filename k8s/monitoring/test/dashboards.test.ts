import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";

import { files, FOLDER } from "../dashboards/index.js";
import { WORLD } from "../promql.js";
import { faults, read } from "./catalog.js";
import { schemaFaults } from "./schema.js";

interface Dashboard {
  panels: { title: string; targets?: { expr: string; legendFormat: string }[] }[];
}

test("the committed dashboards are current", () => {
  assert.deepEqual(readdirSync(FOLDER), Object.keys(files));
  for (const [name, text] of Object.entries(files)) {
    assert.ok(read(`${FOLDER}/${name}`) === text, `${name} is stale: run \`npm run build\``);
  }
});

test("the dashboards fit Grafana's schema, and spoiled ones do not", () => {
  const sound = Object.values(files);
  const spoiled = [
    ['"graphTooltip"', '"graphToolTip"'],
    ['"placement": "bottom"', '"placement": "below"'],
    ['"fillOpacity": 8', '"fillOpacity": "8"'],
    ['"legendFormat"', '"legend"'],
  ].map(([from = "", to = ""]) => sound[0]?.replace(from, to) ?? "");
  const found = schemaFaults([...sound, ...spoiled]);
  assert.deepEqual(found.slice(0, sound.length).flat(), []);
  assert.ok(found.slice(sound.length).every((each) => each.length > 0));
});

test("every panel asks for metrics and labels that exist, in the chosen world only", () => {
  const panels = Object.values(files).flatMap((text) => (JSON.parse(text) as Dashboard).panels);
  for (const { title, targets = [] } of panels) {
    for (const { expr, legendFormat } of targets) {
      assert.deepEqual(faults(expr, legendFormat.match(/(?<={{)\w+/g) ?? []), [], title);
      assert.equal(expr.split(WORLD).length, expr.split(/\b(?:gamegrid_|up\b)/).length, title);
    }
  }
});

test("a query with a wrong name is caught", () => {
  for (const [query, fault] of Object.entries({
    "sum(gamegrid_player)": "no metric gamegrid_player",
    "rate(gamegrid_node_tick_seconds[1m])": "no metric gamegrid_node_tick_seconds",
    'gamegrid_players{cause="input"}': "gamegrid_players has no label cause",
    'gamegrid_world_state{state=~"paused|asleep"}': "state is never asleep",
    "sum by (node) (gamegrid_node_zones)": "no label node",
    "sum(gamegrid_players": "bad syntax at 20",
  })) {
    assert.deepEqual(faults(query), [fault]);
  }
});
