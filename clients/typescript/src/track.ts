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
const MAX_DRIFT = 2;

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

/** The track that lies `offset` from `track` at `tick`, with the velocity that got it there. */
export function nudged(track: Track, tick: number, offset: Position): Track {
  const { x, y, z } = track.velocity;
  const isDrift = Math.max(Math.abs(offset.x), Math.abs(offset.y), Math.abs(offset.z)) <= MAX_DRIFT;
  const age = Math.min(Math.max(tick - track.start, 1), MAX_ELAPSED_TICKS);
  const ticks = isDrift && (x || y || z) ? age : 1;
  const origin = wrappingSum(positionOn(track, tick), offset);
  const from = positionOn(track, tick - ticks);
  const speed = (way: number) => (((way | 0) * VELOCITY_SCALE) / ticks) | 0;
  const velocity = {
    x: speed(origin.x - from.x),
    y: speed(origin.y - from.y),
    z: speed(origin.z - from.z),
  };
  return { start: tick, origin, velocity };
}

/** Whether `next` only says again, perhaps from a later start, where `track` leads. */
export function continues(track: Track, next: Track): boolean {
  const same = (a: Position, b: Position) => a.x === b.x && a.y === b.y && a.z === b.z;
  return same(track.velocity, next.velocity) && same(positionOn(track, next.start), next.origin);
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
