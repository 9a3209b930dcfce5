/**
 * Matches the tracks in datagrams to the entities on the stream, which they can overtake or trail.
 * The rules are in docs/webtransport.md, under "From the gateway".
 */

import { Reader } from "./reader.js";
import { FLAG, readExtra, readHandle, readTrack, TRACK_FLAGS } from "./records.js";
import { NO_TRACK, type Track } from "./track.js";

/** The whole track and heading of whatever has the handle in that generation. */
export interface Entry {
  readonly generation: number;
  readonly handle: number;
  readonly track: Track;
  readonly turn: number;
}

const OWN_HANDLE = 0;

/** Of one connection. They outlast a restart of its view. */
export class Generations {
  readonly #present = new Map<number, number>();
  readonly #early = new Map<number, Entry>();

  /** Whether the stream has yet to bring what a datagram has said of the player's own entity. */
  get isOwnBehind(): boolean {
    return this.#early.has(OWN_HANDLE);
  }

  /** The stream has brought the handle's next generation. Returns the entry that waited for it. */
  raise(handle: number): Entry | undefined {
    const generation = (this.#present.get(handle) ?? 0) + 1;
    this.#present.set(handle, generation);
    const entry = this.#early.get(handle);
    if (entry?.generation !== generation) return undefined;
    this.#early.delete(handle);
    return entry;
  }

  /** Returns whether the entry is of its handle's present generation. One of a later one is kept. */
  admit(entry: Entry): boolean {
    const present = this.#present.get(entry.handle) ?? 0;
    if (entry.generation > present) this.#early.set(entry.handle, entry);
    return entry.generation === present;
  }
}

/** Decodes the `tracks` of a datagram of `tick`. Throws if they are malformed. */
export function readEntries(tracks: Uint8Array, tick: number): Entry[] {
  const entries: Entry[] = [];
  for (const reader = new Reader(tracks); !reader.done;) {
    const [generation, handle, flags] = [reader.varint(), readHandle(reader), reader.byte()];
    if (flags & ~(TRACK_FLAGS | FLAG.extra)) throw new Error("an entry has more than a track");
    const still = { ...NO_TRACK, origin: (entries.at(-1)?.track ?? NO_TRACK).origin };
    const entry = { generation, handle, track: readTrack(reader, flags, still, tick), turn: 0 };
    if (flags & FLAG.extra) readExtra(reader, entry);
    if ("carrierId" in entry) throw new Error("an entry changes a carrier");
    entries.push(entry);
  }
  return entries;
}
