import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { walk } from "../src/map.js";

type Case = [
  x: number,
  y: number,
  dx: number,
  dy: number,
  ticks: number,
  endX: number,
  endY: number,
];

test("walking ends where it does on the server", () => {
  const cases = JSON.parse(readFileSync("games/arena/tests/walks.json", "utf8")) as Case[];
  for (const [x, y, dx, dy, ticks, endX, endY] of cases) {
    let position = { x, y };
    for (let tick = 0; tick < ticks; tick++) position = walk(position, [dx, dy]);
    assert.deepEqual(position, { x: endX, y: endY });
  }
});
