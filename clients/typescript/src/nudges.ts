/** Decodes `Update.nudges`. The format is in docs/protocol.md, under "Nudges". */

import type { TrackedEntity } from "./entity.js";
import { spliced } from "./patch.js";
import { Reader } from "./reader.js";
import { nudged, type Position } from "./track.js";

const CODE = { skip: 0x80, long: 0xc0, place: 0xe0 };
const WIDE = 0x10;

/** Applies the nudges of the update of `tick`, and returns the entities that they changed. */
export function applyNudges(
  nudges: Uint8Array,
  tick: number,
  handles: ReadonlyMap<number, TrackedEntity>,
): TrackedEntity[] {
  const changed: TrackedEntity[] = [];
  let [handle, part, at] = [0, 0, 0];
  for (const reader = new Reader(nudges); !reader.done;) {
    const code = reader.byte();
    if (code >= CODE.place) {
      [part, at] = [code - CODE.place, reader.varint()];
    } else if (code >= CODE.skip && code < CODE.long) {
      handle += code - CODE.skip + 1;
    } else {
      const entity = handles.get(handle++);
      if (!entity) throw new Error(`a nudge has the free handle ${handle - 1}`);
      const offset = readOffset(code, reader);
      if (offset.x || offset.y || offset.z) entity.track = nudged(entity.track, tick, offset);
      const [removed, added] =
        code < CODE.skip ? [code >> 6, code >> 6] : [(code >> 2) & 3, code & 3];
      if (removed + added > 0) {
        entity.parts.set(part, spliced(entity.parts.get(part), at, removed, reader.bytes(added)));
      }
      changed.push(entity);
    }
  }
  return changed;
}

function readOffset(code: number, reader: Reader): Position {
  if (code < CODE.skip) return { x: signed(code >> 3, 3), y: signed(code, 3), z: 0 };
  if (code & WIDE) return { x: reader.svarint(), y: reader.svarint(), z: reader.svarint() };
  const halves = reader.byte();
  return { x: signed(halves >> 4, 4), y: signed(halves, 4), z: 0 };
}

/** The lowest `bits` of a number, in two's complement. */
function signed(value: number, bits: number): number {
  return (value << (32 - bits)) >> (32 - bits);
}
