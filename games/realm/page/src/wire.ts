/** The other end of `src/wire.rs`. */

import { decodeJson, decodeNumbers, type Entity } from "@gamegrid/client";

export const TILE = 100;
export const CHUNK_TILES = 16;
export const GLOBAL_TOPIC = "global";
export const GOODS = ["gold", "potions", "swords", "gems"] as const;
/** The flags of a tile. */
export const BLOCKED = 1;
export const DECORATED = 2;

export interface Point {
  readonly x: number;
  readonly y: number;
}
export type Goods = Record<(typeof GOODS)[number], number>;
export type Breed = "wolf" | "skeleton" | "warden" | "dragon";

export type Command =
  | { do: "go"; x: number; y: number }
  | { do: "use"; target: string; x: number; y: number }
  | { do: "cleave" | "drink" | "dismount" | "cancel" }
  | { do: "hide"; on: boolean }
  | { do: "say"; channel: string; text: string }
  | { do: "rename" | "party"; name: string }
  | { do: "buy"; item: "potion" | "sword" }
  | { do: "offer"; to: string; give: Goods; want: Goods }
  | { do: "accept"; number: number };

export interface PlayerLook {
  kind: "player";
  name: string;
  health: number;
  hidden: boolean;
  riding: boolean;
}

export type Look =
  | PlayerLook
  | { kind: "monster"; breed: Breed; health: number; max_health: number }
  | { kind: "horse"; ridden: boolean }
  | { kind: "loot" | "shop" | "portal" | "gate" | "exit" };

export interface Speech {
  tick: number;
  text: string;
}

export interface Sheet {
  goods: Goods;
  trade: { number: number; proposer: string; give: Goods; get: Goods; paid: boolean } | null;
  party: [name: string, members: string[]] | null;
  notice: Speech | null;
  busy: boolean;
}

export interface Chat {
  name: string | null;
  text: string;
}

const PART = { look: 0, sheet: 1, speech: 2, terrain: 16 };

export const lookOf = (entity: Entity) => read(entity, PART.look) as Look | undefined;
export const sheetOf = (entity: Entity) => read(entity, PART.sheet) as Sheet | undefined;
export const speechOf = (entity: Entity) => read(entity, PART.speech) as Speech | undefined;

/** The flags of the tiles around the player, or `undefined` for one that it has not been sent. */
export function terrainOf(me: Entity): (x: number, y: number) => number | undefined {
  const chunks = Array.from({ length: 9 }, (_, slot) =>
    decodeNumbers(me.parts.get(PART.terrain + slot)),
  );
  return (x, y) => {
    const [column, row] = [Math.floor(x / CHUNK_TILES), Math.floor(y / CHUNK_TILES)];
    const chunk = chunks.find((chunk) => chunk[0] === column && chunk[1] === row);
    const strip = chunk?.[2 + y - row * CHUNK_TILES];
    return strip === undefined ? undefined : (strip >>> (2 * (x - column * CHUNK_TILES))) & 3;
  };
}

/** A part that changes gets a new array, so each is parsed once. */
const parsed = new WeakMap<Uint8Array, unknown>();

function read(entity: Entity, part: number): unknown {
  const bytes = entity.parts.get(part);
  if (!bytes) return undefined;
  if (!parsed.has(bytes)) parsed.set(bytes, decodeJson(bytes));
  return parsed.get(bytes);
}
