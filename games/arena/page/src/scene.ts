/** What one frame shows. Drawing knows nothing of the network. */

import type { Prize, Score, Ship, Shot } from "./generated/schema.js";
import type { Point } from "./map.js";

export const FULL_HEALTH = 100;

export interface Player extends Ship, Score {
  readonly name: string;
  /** In radians. */
  readonly aim: number;
  readonly speech: string | undefined;
}

export interface Scene {
  readonly me: Player & Point;
  readonly others: readonly (Player & Point)[];
  readonly bullets: readonly (Shot & Point)[];
  readonly pickups: readonly ({ readonly prize: Prize } & Point)[];
}
