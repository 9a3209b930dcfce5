// Written by the game's `schema` command. Do not edit it: run that again.

import { type ClientOptions, codec, TypedClient } from "@gamegrid/client";

export type Command =
  | { readonly type: "Hold"; readonly value: Controls }
  | { readonly type: "Rename"; readonly value: string }
  | { readonly type: "Say"; readonly value: string }
  | { readonly type: "Seek" };
export const Command: codec.Codec<Command> = codec.union(() => [
  ["Hold", { value: Controls }],
  ["Rename", { value: codec.text }],
  ["Say", { value: codec.text }],
  ["Seek", {}],
]);

export interface Controls {
  readonly walk: TupleI8I8;
  readonly aim: TupleI8I8;
  readonly fire: boolean;
}
export const Controls: codec.Codec<Controls> = codec.struct(() => ({
  walk: TupleI8I8,
  aim: TupleI8I8,
  fire: codec.bool,
}));

export type TupleI8I8 = readonly [number, number];
export const TupleI8I8: codec.Codec<TupleI8I8> = codec.tuple(() => [codec.i8, codec.i8]);

export interface Ship {
  readonly health: number;
  readonly hue: number;
  readonly shielded: boolean;
  readonly overdrive: boolean;
}
export const Ship: codec.Codec<Ship> = codec.struct(() => ({
  health: codec.i32,
  hue: codec.u16,
  shielded: codec.bool,
  overdrive: codec.bool,
}));

export interface Score {
  readonly points: number;
  readonly kills: number;
  readonly deaths: number;
}
export const Score: codec.Codec<Score> = codec.struct(() => ({
  points: codec.i32,
  kills: codec.i32,
  deaths: codec.i32,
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

export interface Shot {
  readonly hue: number;
  readonly velocity: TupleI32I32;
}
export const Shot: codec.Codec<Shot> = codec.struct(() => ({
  hue: codec.u16,
  velocity: TupleI32I32,
}));

export type TupleI32I32 = readonly [number, number];
export const TupleI32I32: codec.Codec<TupleI32I32> = codec.tuple(() => [codec.i32, codec.i32]);

export type Prize =
  | "Medkit"
  | "Gem"
  | "Overdrive";
export const Prize: codec.Codec<Prize> = codec.oneOf([
  "Medkit",
  "Gem",
  "Overdrive",
]);

export interface Notice {
  readonly number: number;
  readonly reason: Reason;
  readonly fadesAt: bigint;
}
export const Notice: codec.Codec<Notice> = codec.struct(() => ({
  number: codec.u32,
  reason: Reason,
  fadesAt: codec.u64,
}));

export type Reason =
  | { readonly type: "TooFast"; readonly unsaid: string }
  | { readonly type: "NobodyToFight" }
  | { readonly type: "SoughtTooSoon"; readonly maySeekAt: bigint };
export const Reason: codec.Codec<Reason> = codec.union(() => [
  ["TooFast", { unsaid: codec.text }],
  ["NobodyToFight", {}],
  ["SoughtTooSoon", { maySeekAt: codec.u64 }],
]);

export interface Death {
  readonly killer: string;
  readonly victim: string;
  readonly hue: number;
}
export const Death: codec.Codec<Death> = codec.struct(() => ({
  killer: codec.text,
  victim: codec.text,
  hue: codec.u16,
}));

/** The client sends this when it logs in, for the gateway to compare with the game's. */
const SCHEMA =
  "AQoAAARzaGlwBQMAAQNhaW0FAgACBG5hbWUACwADBXNjb3JlBQQABAZzcGVlY2gCBQUABQRzaG90BQYA" +
  "BgVwcml6ZQUIAAcGbm90aWNlBQkBAAdjb21tYW5kBQACAAVkZWF0aAULDAdDb21tYW5kAQQESG9sZAEB" +
  "MAUBBQAAAAAABlJlbmFtZQEBMAALAQADU2F5AQEwAAsBAARTZWVrAAhDb250cm9scwADBHdhbGsFAgIA" +
  "AANhaW0FAgIAAARmaXJlAAABAAlUdXBsZUk4STgAAgEwAAUBAAExAAUBAARTaGlwAAQGaGVhbHRoAAcA" +
  "A2h1ZQACAAhzaGllbGRlZAAAAAlvdmVyZHJpdmUAAAAFU2NvcmUAAwZwb2ludHMABwAFa2lsbHMABwAG" +
  "ZGVhdGhzAAcABExpbmUAAwZudW1iZXIAAwAEdGV4dAALAAhmYWRlc19hdAAEAARTaG90AAIDaHVlAAIA" +
  "CHZlbG9jaXR5BQcAC1R1cGxlSTMySTMyAAIBMAAHAAExAAcABVByaXplAQMGTWVka2l0AANHZW0ACU92" +
  "ZXJkcml2ZQAGTm90aWNlAAMGbnVtYmVyAAMABnJlYXNvbgUKAAhmYWRlc19hdAAEAAZSZWFzb24BAwdU" +
  "b29GYXN0AQZ1bnNhaWQACwANTm9ib2R5VG9GaWdodAANU291Z2h0VG9vU29vbgELbWF5X3NlZWtfYXQA" +
  "BAAFRGVhdGgAAwZraWxsZXIACwAGdmljdGltAAsAA2h1ZQACAAA=";

/** A `Client` that knows the game's types. */
export class GameClient extends TypedClient {
  readonly parts = {
    ship: this.part(0, 0, Ship),
    aim: this.part(1, 1, TupleI8I8),
    name: this.part(2, 2, codec.text),
    score: this.part(3, 3, Score),
    speech: this.part(4, 4, codec.list(Line)),
    shot: this.part(5, 5, Shot),
    prize: this.part(6, 6, Prize),
    notice: this.part(7, 7, Notice),
  } as const;

  readonly inputs = {
    command: this.input(0, Command),
  } as const;

  readonly emits = {
    death: this.emit(9, 0, Death),
  } as const;

  readonly topics = {
  } as const;

  constructor(options: ClientOptions) {
    super(options, SCHEMA);
  }
}
