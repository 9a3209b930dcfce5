/** Makes a part's new bytes from its old ones. Both functions throw on what does not fit them. */

import { Reader } from "./reader.js";

const MAX_PART_BYTES = 2 ** 20;

/** The format is in docs/protocol.md, under "Patches". */
export function patched(old: Uint8Array | undefined, patch: Uint8Array): Uint8Array {
  const pieces: Uint8Array[] = [];
  let cursor = 0;
  for (const reader = new Reader(patch); !reader.done;) {
    const keep = reader.varint();
    pieces.push(piece(old, cursor, cursor + keep), reader.bytes(reader.varint()));
    cursor += keep + reader.svarint();
  }
  return joined([...pieces, piece(old, cursor)]);
}

export function spliced(
  old: Uint8Array | undefined,
  at: number,
  removed: number,
  added: Uint8Array,
): Uint8Array {
  return joined([piece(old, 0, at), added, piece(old, at + removed)]);
}

function piece(old: Uint8Array | undefined, start: number, end = old?.length ?? 0): Uint8Array {
  if (!old || start < 0 || start > end || end > old.length) {
    throw new Error("a change does not fit its part");
  }
  return old.subarray(start, end);
}

function joined(pieces: readonly Uint8Array[]): Uint8Array {
  const length = pieces.reduce((sum, each) => sum + each.length, 0);
  if (length > MAX_PART_BYTES) throw new Error("a patch makes its part too large");
  const bytes = new Uint8Array(length);
  let offset = 0;
  for (const each of pieces) {
    bytes.set(each, offset);
    offset += each.length;
  }
  return bytes;
}
