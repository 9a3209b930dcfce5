// Written by the game's `schema` command. Do not edit it: run that again.

import { type ClientOptions, codec, TypedClient } from "@gamegrid/client";

export type Command =
  | { readonly type: "go"; readonly x: number; readonly y: number }
  | { readonly type: "use"; readonly target: string; readonly x: number; readonly y: number }
  | { readonly type: "cleave" }
  | { readonly type: "drink" }
  | { readonly type: "dismount" }
  | { readonly type: "hide"; readonly on: boolean }
  | { readonly type: "say"; readonly channel: Channel; readonly text: string }
  | { readonly type: "rename"; readonly name: string }
  | { readonly type: "party"; readonly name: string | null }
  | { readonly type: "buy"; readonly item: Item }
  | { readonly type: "offer"; readonly to: string; readonly give: Goods; readonly want: Goods }
  | { readonly type: "accept"; readonly number: bigint }
  | { readonly type: "cancel" };
export const Command: codec.Codec<Command> = codec.union(() => [
  ["go", { x: codec.i32, y: codec.i32 }],
  ["use", { target: codec.id, x: codec.i32, y: codec.i32 }],
  ["cleave", {}],
  ["drink", {}],
  ["dismount", {}],
  ["hide", { on: codec.bool }],
  ["say", { channel: Channel, text: codec.text }],
  ["rename", { name: codec.text }],
  ["party", { name: codec.option(codec.text) }],
  ["buy", { item: Item }],
  ["offer", { to: codec.id, give: Goods, want: Goods }],
  ["accept", { number: codec.u64 }],
  ["cancel", {}],
]);

export type Channel =
  | "local"
  | "party"
  | "global";
export const Channel: codec.Codec<Channel> = codec.oneOf([
  "local",
  "party",
  "global",
]);

export type Item =
  | "potion"
  | "sword";
export const Item: codec.Codec<Item> = codec.oneOf([
  "potion",
  "sword",
]);

export interface Goods {
  readonly gold: bigint;
  readonly potions: bigint;
  readonly swords: bigint;
  readonly gems: bigint;
}
export const Goods: codec.Codec<Goods> = codec.struct(() => ({
  gold: codec.u64,
  potions: codec.u64,
  swords: codec.u64,
  gems: codec.u64,
}));

export type Look =
  | { readonly type: "player"; readonly name: string; readonly health: number; readonly hidden: boolean; readonly riding: boolean; readonly trading: boolean }
  | { readonly type: "monster"; readonly breed: Breed; readonly health: number; readonly maxHealth: number }
  | { readonly type: "loot" }
  | { readonly type: "horse"; readonly ridden: boolean }
  | { readonly type: "shop" }
  | { readonly type: "portal"; readonly to: Pos; readonly near: Landmark }
  | { readonly type: "gate"; readonly openTicks: bigint }
  | { readonly type: "exit" }
  | { readonly type: "ferry"; readonly docked: boolean };
export const Look: codec.Codec<Look> = codec.union(() => [
  ["player", { name: codec.text, health: codec.u32, hidden: codec.bool, riding: codec.bool, trading: codec.bool }],
  ["monster", { breed: Breed, health: codec.u32, maxHealth: codec.u32 }],
  ["loot", {}],
  ["horse", { ridden: codec.bool }],
  ["shop", {}],
  ["portal", { to: Pos, near: Landmark }],
  ["gate", { openTicks: codec.u64 }],
  ["exit", {}],
  ["ferry", { docked: codec.bool }],
]);

export type Breed =
  | "wolf"
  | "skeleton"
  | "warden"
  | "dragon";
export const Breed: codec.Codec<Breed> = codec.oneOf([
  "wolf",
  "skeleton",
  "warden",
  "dragon",
]);

export interface Pos {
  readonly layer: number;
  readonly x: number;
  readonly y: number;
  readonly z: number;
}
export const Pos: codec.Codec<Pos> = codec.struct(() => ({
  layer: codec.u32,
  x: codec.i32,
  y: codec.i32,
  z: codec.i32,
}));

export type Landmark =
  | "town"
  | "lair";
export const Landmark: codec.Codec<Landmark> = codec.oneOf([
  "town",
  "lair",
]);

export interface Sheet {
  readonly goods: Goods;
  readonly trade: Trade | null;
  readonly order: Item | null;
  readonly party: Roster | null;
  readonly knocking: boolean;
  readonly dungeonClosesAt: bigint | null;
  readonly busy: boolean;
}
export const Sheet: codec.Codec<Sheet> = codec.struct(() => ({
  goods: Goods,
  trade: codec.option(Trade),
  order: codec.option(Item),
  party: codec.option(Roster),
  knocking: codec.bool,
  dungeonClosesAt: codec.option(codec.u64),
  busy: codec.bool,
}));

export interface Trade {
  readonly number: bigint;
  readonly proposer: string;
  readonly give: Goods;
  readonly get: Goods;
  readonly paid: boolean;
  readonly expiresAt: bigint;
}
export const Trade: codec.Codec<Trade> = codec.struct(() => ({
  number: codec.u64,
  proposer: codec.text,
  give: Goods,
  get: Goods,
  paid: codec.bool,
  expiresAt: codec.u64,
}));

export interface Roster {
  readonly name: string;
  readonly members: readonly Companion[];
}
export const Roster: codec.Codec<Roster> = codec.struct(() => ({
  name: codec.text,
  members: codec.list(Companion),
}));

export interface Companion {
  readonly name: string;
  readonly id: string | null;
  readonly place: Pos | null;
}
export const Companion: codec.Codec<Companion> = codec.struct(() => ({
  name: codec.text,
  id: codec.option(codec.id),
  place: codec.option(Pos),
}));

export interface Line {
  readonly number: number;
  readonly text: string;
  readonly fadesAt: bigint;
}
export const Line: codec.Codec<Line> = codec.struct(() => ({
  number: codec.u32,
  text: codec.text,
  fadesAt: codec.u64,
}));

export interface Chunk {
  readonly column: number;
  readonly row: number;
  readonly strips: readonly number[];
}
export const Chunk: codec.Codec<Chunk> = codec.struct(() => ({
  column: codec.i32,
  row: codec.i32,
  strips: codec.list(codec.u32, 16),
}));

export interface Blow {
  readonly damage: number;
}
export const Blow: codec.Codec<Blow> = codec.struct(() => ({
  damage: codec.u32,
}));

export interface Chat {
  readonly name: string | null;
  readonly text: string;
}
export const Chat: codec.Codec<Chat> = codec.struct(() => ({
  name: codec.option(codec.text),
  text: codec.text,
}));

/** The client sends this when it logs in, for the gateway to compare with the game's. */
const SCHEMA =
  "AQkAAARsb29rBQQAAQVzaGVldAUIAAIGc3BlZWNoAgUMAAMHbm90aWNlcwIFDAAEBnVuc2FpZAIFDAAF" +
  "B3RlcnJhaW4DBQ0JAQAHY29tbWFuZAUAAgAEYmxvdwUOAwAEY2hhdAUPEAdDb21tYW5kAQ0CZ28CAXgA" +
  "BwEAAXkABwEAA3VzZQMGdGFyZ2V0AA0QAAAAAAAAAAAAAAAAAAAAAAF4AAcBAAF5AAcBAAZjbGVhdmUA" +
  "BWRyaW5rAAhkaXNtb3VudAAEaGlkZQECb24AAAEAA3NheQIHY2hhbm5lbAUBAQAEdGV4dAALAQAGcmVu" +
  "YW1lAQRuYW1lAAsBAAVwYXJ0eQEEbmFtZQEACwEAA2J1eQEEaXRlbQUCAQAFb2ZmZXIDAnRvAA0QAAAA" +
  "AAAAAAAAAAAAAAAAAARnaXZlBQMEAAAAAAR3YW50BQMEAAAAAAZhY2NlcHQBBm51bWJlcgAEAQAGY2Fu" +
  "Y2VsAAdDaGFubmVsAQMFbG9jYWwABXBhcnR5AAZnbG9iYWwABEl0ZW0BAgZwb3Rpb24ABXN3b3JkAAVH" +
  "b29kcwAEBGdvbGQABAEAB3BvdGlvbnMABAEABnN3b3JkcwAEAQAEZ2VtcwAEAQAETG9vawEJBnBsYXll" +
  "cgUEbmFtZQALAAZoZWFsdGgAAwAGaGlkZGVuAAAABnJpZGluZwAAAAd0cmFkaW5nAAAAB21vbnN0ZXID" +
  "BWJyZWVkBQUABmhlYWx0aAADAAptYXhfaGVhbHRoAAMABGxvb3QABWhvcnNlAQZyaWRkZW4AAAAEc2hv" +
  "cAAGcG9ydGFsAgJ0bwUGAARuZWFyBQcABGdhdGUBCm9wZW5fdGlja3MABAAEZXhpdAAFZmVycnkBBmRv" +
  "Y2tlZAAAAAVCcmVlZAEEBHdvbGYACHNrZWxldG9uAAZ3YXJkZW4ABmRyYWdvbgADUG9zAAQFbGF5ZXIA" +
  "AwABeAAHAAF5AAcAAXoABwAITGFuZG1hcmsBAgR0b3duAARsYWlyAAVTaGVldAAHBWdvb2RzBQMABXRy" +
  "YWRlAQUJAAVvcmRlcgEFAgAFcGFydHkBBQoACGtub2NraW5nAAAAEWR1bmdlb25fY2xvc2VzX2F0AQAE" +
  "AARidXN5AAAABVRyYWRlAAYGbnVtYmVyAAQACHByb3Bvc2VyAAsABGdpdmUFAwADZ2V0BQMABHBhaWQA" +
  "AAAKZXhwaXJlc19hdAAEAAZSb3N0ZXIAAgRuYW1lAAsAB21lbWJlcnMCBQsACUNvbXBhbmlvbgADBG5h" +
  "bWUACwACaWQBAA0ABXBsYWNlAQUGAARMaW5lAAMGbnVtYmVyAAMABHRleHQACwAIZmFkZXNfYXQABAAF" +
  "Q2h1bmsAAwZjb2x1bW4ABwADcm93AAcABnN0cmlwcwMAAxAABEJsb3cAAQZkYW1hZ2UAAwAEQ2hhdAAC" +
  "BG5hbWUBAAsABHRleHQACwAA";

/** A `Client` that knows the game's types. */
export class GameClient extends TypedClient {
  readonly parts = {
    look: this.part(0, 0, Look),
    sheet: this.part(1, 1, Sheet),
    speech: this.part(2, 2, codec.list(Line)),
    notices: this.part(3, 3, codec.list(Line)),
    unsaid: this.part(4, 4, codec.list(Line)),
    terrain: this.part(5, 5, codec.list(Chunk, 9)),
  } as const;

  readonly inputs = {
    command: this.input(0, Command),
  } as const;

  readonly emits = {
    blow: this.emit(7, 0, Blow),
  } as const;

  readonly topics = {
    chat: this.topic(8, "chat", Chat),
  } as const;

  constructor(options: ClientOptions) {
    super(options, SCHEMA);
  }
}
