// Written by the game's `schema` command. Do not edit it: run that again.

import { type ClientOptions, codec, TypedClient } from "@gamegrid/client";

export interface Zoo {
  readonly addedFirst: Tree | null;
  readonly flag: boolean;
  readonly small: TupleU8I8U16I16;
  readonly large: TupleU32I32U64I64;
  readonly floats: TupleF32F64;
  readonly text: string;
  readonly letter: string;
  readonly blob: Uint8Array;
  readonly addedMiddle: ReadonlyMap<string, TupleEntityIdF322i64>;
  readonly id: string;
  readonly pos: Pos;
  readonly key: string;
  readonly mood: Mood;
  readonly act: Act;
  readonly bag: readonly (Slot | null)[];
  readonly gear: readonly Slot[];
  readonly grid: readonly (readonly number[])[];
  readonly maybe: OptionalU16Some | null;
  readonly target: string | null;
  readonly quests: ReadonlyMap<string, Act>;
  readonly friends: ReadonlyMap<string, Mood | null>;
  readonly moods: ReadonlyMap<Mood, readonly string[]>;
  readonly ranks: ReadonlyMap<bigint, boolean>;
  readonly tiles: readonly TupleI8I8SlotEntry[];
  readonly seen: readonly number[];
  readonly tree: Tree;
  readonly pairs: TuplePairU8PairString;
}
export const Zoo: codec.Codec<Zoo> = codec.struct(() => ({
  addedFirst: codec.option(Tree),
  flag: codec.bool,
  small: TupleU8I8U16I16,
  large: TupleU32I32U64I64,
  floats: TupleF32F64,
  text: codec.text,
  letter: codec.text,
  blob: codec.bytes,
  addedMiddle: codec.map(codec.text, TupleEntityIdF322i64),
  id: codec.id,
  pos: Pos,
  key: codec.text,
  mood: Mood,
  act: Act,
  bag: codec.list(codec.option(Slot)),
  gear: codec.list(Slot, 2),
  grid: codec.list(codec.list(codec.u8)),
  maybe: codec.option(OptionalU16Some),
  target: codec.option(codec.id),
  quests: codec.map(codec.text, Act),
  friends: codec.map(codec.id, codec.option(Mood)),
  moods: codec.map(Mood, codec.list(codec.text)),
  ranks: codec.map(codec.i64, codec.bool),
  tiles: codec.list(TupleI8I8SlotEntry),
  seen: codec.list(codec.u32),
  tree: Tree,
  pairs: TuplePairU8PairString,
}));

export type Tree =
  | { readonly type: "Fork"; readonly item1: Tree; readonly item2: Tree }
  | { readonly type: "Bush"; readonly twigs: readonly Tree[] }
  | { readonly type: "Leaf"; readonly value: number };
export const Tree: codec.Codec<Tree> = codec.union(() => [
  ["Fork", { item1: Tree, item2: Tree }],
  ["Bush", { twigs: codec.list(Tree) }],
  ["Leaf", { value: codec.u8 }],
]);

export type TupleU8I8U16I16 = readonly [number, number, number, number];
export const TupleU8I8U16I16: codec.Codec<TupleU8I8U16I16> = codec.tuple(() => [codec.u8, codec.i8, codec.u16, codec.i16]);

export type TupleU32I32U64I64 = readonly [number, number, bigint, bigint];
export const TupleU32I32U64I64: codec.Codec<TupleU32I32U64I64> = codec.tuple(() => [codec.u32, codec.i32, codec.u64, codec.i64]);

export type TupleF32F64 = readonly [number, number];
export const TupleF32F64: codec.Codec<TupleF32F64> = codec.tuple(() => [codec.f32, codec.f64]);

export type TupleEntityIdF322i64 = readonly [string, readonly number[], bigint];
export const TupleEntityIdF322i64: codec.Codec<TupleEntityIdF322i64> = codec.tuple(() => [codec.id, codec.list(codec.f32, 2), codec.i64]);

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

export type Mood =
  | "Calm"
  | "Angry"
  | "Asleep";
export const Mood: codec.Codec<Mood> = codec.oneOf([
  "Calm",
  "Angry",
  "Asleep",
]);

export type Act =
  | { readonly type: "Wait" }
  | { readonly type: "Walk"; readonly x: number; readonly addedGait: Mood; readonly y: number }
  | { readonly type: "Hold"; readonly value: Slot }
  | { readonly type: "Throw"; readonly item1: number; readonly item2: string };
export const Act: codec.Codec<Act> = codec.union(() => [
  ["Wait", {}],
  ["Walk", { x: codec.i32, addedGait: Mood, y: codec.i32 }],
  ["Hold", { value: Slot }],
  ["Throw", { item1: codec.u8, item2: codec.text }],
]);

export interface Slot {
  readonly name: string;
  readonly addedWear: number;
  readonly count: number;
}
export const Slot: codec.Codec<Slot> = codec.struct(() => ({
  name: codec.text,
  addedWear: codec.u32,
  count: codec.u16,
}));

export interface OptionalU16Some {
  readonly value: number | null;
}
export const OptionalU16Some: codec.Codec<OptionalU16Some> = codec.struct(() => ({
  value: codec.option(codec.u16),
}));

export type TupleI8I8 = readonly [number, number];
export const TupleI8I8: codec.Codec<TupleI8I8> = codec.tuple(() => [codec.i8, codec.i8]);

export interface TupleI8I8SlotEntry {
  readonly key: TupleI8I8;
  readonly value: Slot;
}
export const TupleI8I8SlotEntry: codec.Codec<TupleI8I8SlotEntry> = codec.struct(() => ({
  key: TupleI8I8,
  value: Slot,
}));

export type TuplePairU8PairString = readonly [PairU8, PairString];
export const TuplePairU8PairString: codec.Codec<TuplePairU8PairString> = codec.tuple(() => [PairU8, PairString]);

export interface PairU8 {
  readonly left: number;
  readonly right: number | null;
}
export const PairU8: codec.Codec<PairU8> = codec.struct(() => ({
  left: codec.u8,
  right: codec.option(codec.u8),
}));

export interface PairString {
  readonly left: string;
  readonly right: string | null;
}
export const PairString: codec.Codec<PairString> = codec.struct(() => ({
  left: codec.text,
  right: codec.option(codec.text),
}));

export type Unit = Record<string, never>;
export const Unit: codec.Codec<Unit> = codec.struct(() => ({}));

export interface Names {
  readonly names: number;
  readonly class: Codec;
  readonly toString: RecordType;
  readonly codec: Uint8ArrayType;
  readonly codecChanged: Unit | null;
  readonly maxHp: AwkwardShape;
  readonly maxHpValue: ShapeCircle;
  readonly _2Fast: InnerShape;
  readonly proto: ResultU8String;
}
export const Names: codec.Codec<Names> = codec.struct(() => ({
  names: codec.u8,
  class: Codec,
  toString: RecordType,
  codec: Uint8ArrayType,
  codecChanged: codec.option(Unit),
  maxHp: AwkwardShape,
  maxHpValue: ShapeCircle,
  _2Fast: InnerShape,
  proto: ResultU8String,
}));

export type Codec = Record<string, never>;
export const Codec: codec.Codec<Codec> = codec.struct(() => ({}));

export type RecordType = Record<string, never>;
export const RecordType: codec.Codec<RecordType> = codec.struct(() => ({}));

export type Uint8ArrayType = readonly [Uint8Array, number];
export const Uint8ArrayType: codec.Codec<Uint8ArrayType> = codec.tuple(() => [codec.bytes, codec.u8]);

export type AwkwardShape =
  | { readonly type: "Circle"; readonly typeValue: number }
  | { readonly type: "gr\u00f6\u00dfe\u005c\u000a" };
export const AwkwardShape: codec.Codec<AwkwardShape> = codec.union(() => [
  ["Circle", { typeValue: codec.u8 }],
  ["gr\u00f6\u00dfe\u005c\u000a", {}],
]);

export type ShapeCircle =
  | "new"
  | "NEW";
export const ShapeCircle: codec.Codec<ShapeCircle> = codec.oneOf([
  "new",
  "NEW",
]);

export interface InnerShape {
  readonly shape: ShapeCircle | null;
}
export const InnerShape: codec.Codec<InnerShape> = codec.struct(() => ({
  shape: codec.option(ShapeCircle),
}));

export type ResultU8String =
  | { readonly type: "Ok"; readonly value: number }
  | { readonly type: "Err"; readonly value: string };
export const ResultU8String: codec.Codec<ResultU8String> = codec.union(() => [
  ["Ok", { value: codec.u8 }],
  ["Err", { value: codec.text }],
]);

/** The client sends this when it logs in, for the gateway to compare with the game's. */
const SCHEMA =
  "AQcACQVhZGRlZAABAAMDem9vBQABBwRlY2hvBQACAgNhY3QFCAMABG5ld3MCBQkABAVjbGFzcwURAQAG" +
  "Y29kZWNzBRAZA1pvbwAbC2FkZGVkX2ZpcnN0AQUBAQAEZmxhZwAAAQAFc21hbGwFAgQAAAAABWxhcmdl" +
  "BQMEAAAAAAZmbG9hdHMFBAwAAAAAAAAAAAAAAAAEdGV4dAALAQAGbGV0dGVyAAsCASAEYmxvYgAMAQAM" +
  "YWRkZWRfbWlkZGxlBAALBQUBAAJpZAANEAAAAAAAAAAAAAAAAAAAAAADcG9zBQYEAAAAAANrZXkACwIB" +
  "YQRtb29kBQcBAANhY3QFCAEAA2JhZwIBBQkBAARnZWFyAwUJAgYAAAAAAAAEZ3JpZAICAAEBAAVtYXli" +
  "ZQEFCgEABnRhcmdldAEADQEABnF1ZXN0cwQACwUIAQAHZnJpZW5kcwQADQEFBwEABW1vb2RzBAUHAgAL" +
  "AQAFcmFua3MEAAgAAAEABXRpbGVzAgUMAQAEc2VlbgIAAwEABHRyZWUFAQUAAQABAAVwYWlycwUNBAAA" +
  "AAAEVHJlZQEDBEZvcmsCATAFAQIBAAExBQECAQAEQnVzaAEFdHdpZ3MCBQEBAARMZWFmAQEwAAEBAA9U" +
  "dXBsZVU4SThVMTZJMTYABAEwAAEBAAExAAUBAAEyAAIBAAEzAAYBABFUdXBsZVUzMkkzMlU2NEk2NAAE" +
  "ATAAAwEAATEABwEAATIABAEAATMACAEAC1R1cGxlRjMyRjY0AAIBMAAJBAAAAAABMQAKCAAAAAAAAAAA" +
  "FVR1cGxlRW50aXR5SWRGMzJfMkk2NAADATAADRAAAAAAAAAAAAAAAAAAAAAAATEDAAkCCAAAAAAAAAAA" +
  "ATIACAEAA1BvcwAEBWxheWVyAAMBAAF4AAcBAAF5AAcBAAF6AAcBAARNb29kAQMEQ2FsbQAFQW5ncnkA" +
  "BkFzbGVlcAADQWN0AQQEV2FpdAAEV2FsawMBeAAHAQAKYWRkZWRfZ2FpdAUHAQABeQAHAQAESG9sZAEB" +
  "MAUJAwAAAAVUaHJvdwIBMAABAQABMQALAQAEU2xvdAADBG5hbWUACwEACmFkZGVkX3dlYXIAAwEABWNv" +
  "dW50AAIBAA9PcHRpb25hbFUxNlNvbWUAAQV2YWx1ZQEAAgAJVHVwbGVJOEk4AAIBMAAFAQABMQAFAQAS" +
  "VHVwbGVJOEk4U2xvdEVudHJ5AAIDa2V5BQsABXZhbHVlBQkAFVR1cGxlUGFpclU4UGFpclN0cmluZwAC" +
  "ATAFDgIAAAExBQ8CAAAGUGFpclU4AAIEbGVmdAABAQAFcmlnaHQBAAEBAApQYWlyU3RyaW5nAAIEbGVm" +
  "dAALAQAFcmlnaHQBAAsBAARVbml0AAAFTmFtZXMACQVuYW1lcwABAAVjbGFzcwUSAAl0b19zdHJpbmcF" +
  "EwAFY29kZWMFFAANY29kZWNfY2hhbmdlZAEFEAAGbWF4X2hwBRUABW1heEhwBRYACDIgImZhc3QiBRcA" +
  "CV9fcHJvdG9fXwUYAAVDb2RlYwAABlJlY29yZAAAClVpbnQ4QXJyYXkAAgEwAAwAATEAAQAMQXdrd2Fy" +
  "ZFNoYXBlAQIGQ2lyY2xlAQR0eXBlAAEACWdyw7bDn2VcCgALU2hhcGVDaXJjbGUBAgNuZXcAA05FVwAK" +
  "SW5uZXJTaGFwZQABBXNoYXBlAQUWAA5SZXN1bHRVOFN0cmluZwECAk9rAQEwAAEAA0VycgEBMAALAAA=";

/** A `Client` that knows the game's types. */
export class GameClient extends TypedClient {
  readonly parts = {
    added: this.part(0, 9, codec.u8),
    zoo: this.part(1, 3, Zoo),
    class: this.part(5, 4, Names),
  } as const;

  readonly inputs = {
    echo: this.input(7, Zoo),
    codecs: this.input(0, Unit),
  } as const;

  readonly emits = {
    act: this.emit(3, 2, Act),
  } as const;

  readonly topics = {
    news: this.topic(4, "news", codec.list(Slot)),
  } as const;

  constructor(options: ClientOptions) {
    super(options, SCHEMA);
  }
}
