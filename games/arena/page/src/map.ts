/** The map and the movement of `src/map.rs`. Prediction is exact only while the two agree. */

import district from "../../map.txt";

export interface Point {
  readonly x: number;
  readonly y: number;
}

export const TILE = 256;
const DISTRICT_TILES = 32;
const TILES = 4 * DISTRICT_TILES;
export const SIDE = TILES * TILE;
export const BODY = 56;

const SPEED = 48;
const DIAGONAL_SPEED = 34;
const ROWS = district.split("\n");

/** The map's character at a column and row. Outside the world is wall. */
export function tile(column: number, row: number): string {
  if (column < 0 || row < 0 || column >= TILES || row >= TILES) return "#";
  return ROWS[row % DISTRICT_TILES]?.[column % DISTRICT_TILES] ?? "#";
}

export function isWall(x: number, y: number): boolean {
  return tile(Math.floor(x / TILE), Math.floor(y / TILE)) === "#";
}

/** Where a player is after one tick in the direction `dx` and `dy`, each -1, 0 or 1. */
export function walk(from: Point, [dx, dy]: readonly [number, number]): Point {
  const speed = dx !== 0 && dy !== 0 ? DIAGONAL_SPEED : SPEED;
  const x = advance(from.x, dx * speed, (to) => fits(to, from.y));
  const y = advance(from.y, dy * speed, (to) => fits(x, to));
  return { x, y };
}

function advance(from: number, step: number, fitsAt: (to: number) => boolean): number {
  if (step === 0 || fitsAt(from + step)) return from + step;
  const edge = Math.floor(from / TILE) * TILE;
  return step > 0 ? edge + TILE - 1 - BODY : edge + BODY;
}

function fits(x: number, y: number): boolean {
  return [-BODY, BODY].every((dx) => !isWall(x + dx, y - BODY) && !isWall(x + dx, y + BODY));
}
