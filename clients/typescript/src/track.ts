/** Straight-line motion, in the arithmetic that the gateway uses to decide on corrections. */

/** A place in the world, in the game's units. */
export interface Position {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

export interface Track {
  readonly start: number;
  readonly origin: Position;
  /** In 64ths of a unit per tick. */
  readonly velocity: Position;
}

export const ZERO: Position = { x: 0, y: 0, z: 0 };
export const NO_TRACK: Track = { start: 0, origin: ZERO, velocity: ZERO };
export const VELOCITY_SCALE = 64;

const MAX_ELAPSED_TICKS = 2 ** 20;

export function positionOn({ start, origin, velocity }: Track, tick: number): Position {
  const elapsed = Math.min(Math.max(tick - start, 0), MAX_ELAPSED_TICKS);
  const travel = (speed: number) =>
    Math.floor((speed * elapsed + VELOCITY_SCALE / 2) / VELOCITY_SCALE);
  return wrappingSum(origin, {
    x: travel(velocity.x),
    y: travel(velocity.y),
    z: travel(velocity.z),
  });
}

export function corrected(track: Track, start: number, shift: Position, turn: Position): Track {
  return {
    start,
    origin: wrappingSum(positionOn(track, start), shift),
    velocity: wrappingSum(track.velocity, turn),
  };
}

export function between(from: Position, to: Position, share: number): Position {
  return {
    x: from.x + (to.x - from.x) * share,
    y: from.y + (to.y - from.y) * share,
    z: from.z + (to.z - from.z) * share,
  };
}

function wrappingSum(a: Position, b: Position): Position {
  return { x: (a.x + b.x) | 0, y: (a.y + b.y) | 0, z: (a.z + b.z) | 0 };
}
