/** Says the game's values in words. */

import type { Goods, Pos } from "./generated/schema.js";
import { type Point, TILE } from "./ground.js";

export const GOODS = ["gold", "potions", "swords", "gems"] as const;

const COMPASS = "east south-east south south-west west north-west north north-east".split(" ");

export function describe(goods: Goods): string {
  const amount = (good: keyof Goods) =>
    `${String(goods[good])} ${goods[good] === 1n ? good.replace(/s$/, "") : good}`;
  const held = GOODS.filter((good) => goods[good] > 0n);
  return held.map(amount).join(", ") || "nothing";
}

/** Such as `12 m north`. A tile is a metre. */
export function bearing(from: Point, to: Point): string {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const metres = Math.round(Math.hypot(dx, dy) / TILE);
  const way = COMPASS.at(Math.round(Math.atan2(dy, dx) / (Math.PI / 4))) ?? "";
  return metres === 0 ? "here" : `${metres} m ${way}`;
}

/** Layer 0 is the open country, and any other a dungeon. */
export function whereabouts(from: Pos, to: Pos): string {
  if (from.layer === to.layer) return bearing(from, to);
  return to.layer === 0 ? "outside" : "in a dungeon";
}
