/** The ground, as the game sends it around the player. */

import type { Chunk } from "./generated/schema.js";

export interface Point {
  readonly x: number;
  readonly y: number;
}

export const TILE = 100;
/** The flags of a tile. */
export const BLOCKED = 1;
export const DECORATED = 2;

/** The flags of the tile in column `x` and row `y`, or `undefined` if no chunk has it. */
export function flagsAt(chunks: readonly Chunk[], x: number, y: number): number | undefined {
  for (const { column, row, strips } of chunks) {
    const [across, strip] = [x - column * strips.length, strips[y - row * strips.length]];
    if (strip !== undefined && across >= 0 && across < strips.length)
      return (strip >>> (2 * across)) & 3;
  }
  return undefined;
}
