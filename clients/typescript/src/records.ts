/** The fields of a record. The format is in docs/protocol.md, under "Entities". */

import { patched } from "./patch.js";
import { Reader } from "./reader.js";
import { corrected, type Track } from "./track.js";

export const KIND = { mask: 0x03, change: 0, enter: 1, leave: 2, gone: 3 };
export const FLAG = { plane: 0x04, height: 0x08, age: 0x10, parts: 0x20, jump: 0x40, extra: 0x80 };
export const TRACK_FLAGS = FLAG.plane | FLAG.height | FLAG.age;
export const ID_BYTES = 16;

const EXTRA = { turn: 1, attach: 2, detach: 3 };
const MAX_HANDLES = 65_536;
/** What a patch adds to the count of parts. */
const PATCH = 512;

export function readHandle(reader: Reader): number {
  const handle = reader.varint();
  if (handle >= MAX_HANDLES) throw new Error(`a record has the wrong handle ${handle}`);
  return handle;
}

/** Returns `track` as a record of the update of `tick` corrects it. */
export function readTrack(reader: Reader, flags: number, track: Track, tick: number): Track {
  const field = (flag: number) => (flags & flag ? reader.svarint() : 0);
  const [x, y, vx, vy] = [
    field(FLAG.plane),
    field(FLAG.plane),
    field(FLAG.plane),
    field(FLAG.plane),
  ];
  const [z, vz] = [field(FLAG.height), field(FLAG.height)];
  return corrected(track, tick - field(FLAG.age), { x, y, z }, { x: vx, y: vy, z: vz });
}

export function readParts(reader: Reader, parts: Map<number, Uint8Array>): void {
  const count = reader.varint();
  const patches = Math.floor(count / PATCH);
  for (let left = (count % PATCH) + patches; left > 0; left--) {
    const number = reader.byte();
    const size = reader.varint();
    if (size === 0) parts.delete(number);
    else if (left > patches) parts.set(number, reader.bytes(size - 1));
    else parts.set(number, patched(parts.get(number), reader.bytes(size - 1)));
  }
}

export function readExtra(
  record: Reader,
  body: { turn: number; carrierId?: string | undefined },
): void {
  const reader = new Reader(record.bytes(record.varint()));
  const tag = reader.done ? 0 : reader.byte();
  if (tag < EXTRA.turn || tag > EXTRA.detach) return;
  body.turn = reader.varint() & 0xffff;
  if (tag === EXTRA.attach) body.carrierId = hex(reader.bytes(ID_BYTES));
  if (tag === EXTRA.detach) body.carrierId = undefined;
}

export function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
