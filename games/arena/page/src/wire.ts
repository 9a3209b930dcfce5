/** The other end of `src/wire.rs`. */

import { decodeJson, decodeNumbers, decodeText, type Entity } from "@gamegrid/client";
import type { Point } from "./map.js";
import type { Bullet, Player, Prize } from "./scene.js";

export interface Controls {
  readonly walk: Point;
  readonly aim: Point;
  readonly fire: boolean;
}

export interface Death {
  readonly killer: string;
  readonly victim: string;
  readonly hue: number;
}

export type Thing =
  | ({ readonly kind: "player" } & Player)
  | ({ readonly kind: "bullet" } & Bullet)
  | { readonly kind: "pickup"; readonly prize: Prize };

const PART = { player: 0, aim: 1, name: 2, score: 3, speech: 4, bullet: 5, pickup: 6 };
const PRIZES: readonly Prize[] = ["medkit", "gem", "overdrive"];

export function hold({ walk, aim, fire }: Controls): Uint8Array {
  return Uint8Array.of(0, walk.x, walk.y, aim.x, aim.y, Number(fire));
}

export function rename(name: string): Uint8Array {
  return Uint8Array.of(1, ...new TextEncoder().encode(name));
}

export function say(text: string): Uint8Array {
  return Uint8Array.of(2, ...new TextEncoder().encode(text));
}

export function seek(): Uint8Array {
  return Uint8Array.of(3);
}

export function readDeath(payload: Uint8Array): Death {
  return decodeJson(payload) as Death;
}

export function readThing({ parts }: Entity): Thing | undefined {
  const numbers = (part: number) => decodeNumbers(parts.get(part));
  if (parts.has(PART.player)) {
    const [health = 0, hue = 0, shielded, overdrive] = numbers(PART.player);
    const [aimX = 0, aimY = 0] = numbers(PART.aim);
    const [points = 0, kills = 0, deaths = 0] = numbers(PART.score);
    const speech = decodeJson(parts.get(PART.speech)) as [number, string] | undefined;
    return {
      kind: "player",
      name: decodeText(parts.get(PART.name)),
      hue,
      health,
      shielded: shielded === 1,
      overdrive: overdrive === 1,
      aim: Math.atan2(aimY, aimX),
      points,
      kills,
      deaths,
      speech: speech && { fadesAt: speech[0], text: speech[1] },
    };
  }
  if (parts.has(PART.bullet)) {
    const [hue = 0, x = 0, y = 0] = numbers(PART.bullet);
    return { kind: "bullet", hue, velocity: { x, y } };
  }
  const prize = PRIZES[numbers(PART.pickup)[0] ?? -1];
  return prize && { kind: "pickup", prize };
}
