/** Decodes `Update.entities`. The format is in docs/protocol.md, under "Entities". */

import { type Entity, HISTORY_UPDATES, TrackedEntity } from "./entity.js";
import { Addition, type Update } from "./generated/gamegrid/client/v1/client_pb.js";
import { applyNudges } from "./nudges.js";
import { patched } from "./patch.js";
import { Reader } from "./reader.js";
import { corrected, NO_TRACK } from "./track.js";

export type Change =
  | readonly ["enter", Entity]
  | readonly ["update", Entity]
  | readonly ["leave", Entity, gone: boolean];

/** The denser forms that a view reads. */
export const ADDITIONS = [Addition.NUDGES, Addition.PATCHES, Addition.BODIES];

const KIND = { mask: 0x03, change: 0, enter: 1, leave: 2, gone: 3 };
const FLAG = { plane: 0x04, height: 0x08, age: 0x10, parts: 0x20, jump: 0x40, extra: 0x80 };
const EXTRA = { turn: 1, attach: 2, detach: 3 };
const MAX_HANDLES = 65_536;
const ID_BYTES = 16;
/** What a patch adds to the count of parts. */
const PATCH = 512;

export class View {
  readonly entities = new Map<string, TrackedEntity>();
  tick = 0;
  layer = 0;
  readonly #handles = new Map<number, TrackedEntity>();
  /** From an earlier connection, and not yet confirmed by this one. */
  #stale = new Set<TrackedEntity>();
  /** Out of view, but still in the picture of a client that draws a little in the past. */
  #departed: TrackedEntity[] = [];
  #updates = 0;
  /** What an update that names no layer is on. */
  #impliedLayer = 0;

  /** A new connection has its own handles. The picture stays as it is until its first update. */
  restart(): void {
    this.#handles.clear();
    this.#stale = new Set(this.entities.values());
    this.#impliedLayer = 0;
  }

  /** Throws if the records are malformed. */
  apply(update: Update): Change[] {
    if (update.tick < this.tick) this.#departed = [];
    this.tick = Number(update.tick);
    this.layer = this.#impliedLayer = update.layer ?? this.#impliedLayer;
    const nudged = applyNudges(update.nudges, this.tick, this.#handles);
    const changes = nudged.map((entity): Change => ["update", entity]);
    for (const reader = new Reader(update.entities); !reader.done;)
      changes.push(this.#readRecord(reader));
    if (update.complete) {
      for (const entity of this.#stale) changes.push(this.#remove(entity, false));
      this.#stale.clear();
    }
    this.#updates++;
    for (const entity of this.#handles.values())
      entity.advance(this.tick, this.#updates, this.entities);
    this.#departed = this.#departed.filter(
      ({ leftTick }) => leftTick + HISTORY_UPDATES > this.tick,
    );
    return changes;
  }

  /** What was in view at `tick`. */
  at(tick: number): Entity[] {
    const all = [...this.entities.values(), ...this.#departed];
    return all.filter(({ enteredTick, leftTick }) => enteredTick <= tick && tick < leftTick);
  }

  #readRecord(reader: Reader): Change {
    const handle = reader.varint();
    const flags = reader.byte();
    const kind = flags & KIND.mask;
    if (handle >= MAX_HANDLES || this.#handles.has(handle) === (kind === KIND.enter)) {
      throw new Error(`a record has the wrong handle ${handle}`);
    }
    const entity = this.#handles.get(handle) ?? this.#enter(handle, reader.bytes(ID_BYTES));
    const isNew = !this.entities.has(entity.id);
    this.entities.set(entity.id, entity);
    this.#readTrack(reader, flags, entity);
    if (flags & FLAG.parts) readParts(reader, entity.parts);
    if (flags & FLAG.jump) entity.jumped = true;
    if (flags & FLAG.extra) readExtra(new Reader(reader.bytes(reader.varint())), entity);
    if (kind === KIND.leave || kind === KIND.gone) {
      this.#handles.delete(handle);
      return this.#remove(entity, kind === KIND.gone);
    }
    return isNew ? ["enter", entity] : ["update", entity];
  }

  #readTrack(reader: Reader, flags: number, entity: TrackedEntity): void {
    if (!(flags & (FLAG.plane | FLAG.height | FLAG.age))) return;
    const field = (flag: number) => (flags & flag ? reader.svarint() : 0);
    const [x, y, vx, vy] = [
      field(FLAG.plane),
      field(FLAG.plane),
      field(FLAG.plane),
      field(FLAG.plane),
    ];
    const [z, vz] = [field(FLAG.height), field(FLAG.height)];
    entity.track = corrected(
      entity.track,
      this.tick - field(FLAG.age),
      { x, y, z },
      { x: vx, y: vy, z: vz },
    );
  }

  #enter(handle: number, idBytes: Uint8Array): TrackedEntity {
    const id = hex(idBytes);
    const entity = this.entities.get(id) ?? new TrackedEntity(id, this.tick);
    this.#stale.delete(entity);
    entity.parts.clear();
    [entity.track, entity.turn, entity.carrierId] = [NO_TRACK, 0, undefined];
    this.#handles.set(handle, entity);
    return entity;
  }

  #remove(entity: TrackedEntity, gone: boolean): Change {
    this.entities.delete(entity.id);
    entity.leftTick = this.tick;
    this.#departed.push(entity);
    return ["leave", entity, gone];
  }
}

export function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function readExtra(reader: Reader, entity: TrackedEntity): void {
  const tag = reader.done ? 0 : reader.byte();
  if (tag < EXTRA.turn || tag > EXTRA.detach) return;
  entity.turn = reader.varint() & 0xffff;
  if (tag === EXTRA.attach) entity.carrierId = hex(reader.bytes(ID_BYTES));
  if (tag === EXTRA.detach) entity.carrierId = undefined;
}

function readParts(reader: Reader, parts: Map<number, Uint8Array>): void {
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
