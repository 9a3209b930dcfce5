/** Headings, and places that count from a carrier. The format is in docs/protocol.md, under "Bodies". */

import type { Position } from "./track.js";

/** A place and a heading, in radians from x toward y. */
export interface Pose {
  readonly position: Position;
  readonly heading: number;
}

export const FULL_TURN = 2 * Math.PI;
/** Headings travel in 65,536ths of a circle. */
export const HEADING_UNIT = FULL_TURN / 65_536;

/** The place in the world that has `offset` on `carrier`. */
export function placeOn({ position, heading }: Pose, { x, y, z }: Position): Position {
  const [sin, cos] = [Math.sin(heading), Math.cos(heading)];
  return {
    x: position.x + x * cos - y * sin,
    y: position.y + x * sin + y * cos,
    z: position.z + z,
  };
}

/** The offset that `place` has on `carrier`. */
export function offsetOn({ position, heading }: Pose, place: Position): Position {
  const way = { x: place.x - position.x, y: place.y - position.y, z: place.z - position.z };
  return placeOn({ position: { x: 0, y: 0, z: 0 }, heading: -heading }, way);
}

/** Takes the shorter way round. */
export function headingBetween(from: number, to: number, share: number): number {
  const turn = ((to - from + 1.5 * FULL_TURN) % FULL_TURN) - FULL_TURN / 2;
  return (from + turn * share + FULL_TURN) % FULL_TURN;
}
