/** What one frame shows. Drawing knows nothing of the network. */

import type { Point } from "./map.js";

export const FULL_HEALTH = 100;

export interface Player {
  readonly name: string;
  readonly hue: number;
  readonly health: number;
  readonly shielded: boolean;
  readonly overdrive: boolean;
  /** In radians. */
  readonly aim: number;
  readonly points: number;
  readonly kills: number;
  readonly deaths: number;
  readonly speech: { readonly fadesAt: number; readonly text: string } | undefined;
}

export interface Bullet {
  readonly hue: number;
  readonly velocity: Point;
}

export type Prize = "medkit" | "gem" | "overdrive";

export interface Scene {
  readonly me: Player & Point;
  readonly others: readonly (Player & Point)[];
  readonly bullets: readonly (Bullet & Point)[];
  readonly pickups: readonly ({ readonly prize: Prize } & Point)[];
}
