/**
 * The entities in view. On a WebSocket each update comes whole. On WebTransport its tick and its
 * tracks come by datagram, and its other records on the stream, a little earlier or later.
 */

import { type Entity, HISTORY_UPDATES, TrackedEntity } from "./entity.js";
import { Addition, type Update } from "./generated/gamegrid/client/v1/client_pb.js";
import { type Entry, Generations } from "./generations.js";
import { applyNudges } from "./nudges.js";
import { Reader } from "./reader.js";
import {
  FLAG,
  hex,
  ID_BYTES,
  KIND,
  readExtra,
  readHandle,
  readParts,
  readTrack,
  TRACK_FLAGS,
} from "./records.js";
import { continues, NO_TRACK } from "./track.js";

export type Change =
  | readonly ["enter", Entity]
  | readonly ["update", Entity]
  | readonly ["leave", Entity, gone: boolean];

/** The denser forms that a view reads. */
export const ADDITIONS = [Addition.NUDGES, Addition.PATCHES, Addition.BODIES];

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
  /** Only on WebTransport. */
  #generations: Generations | undefined;
  #isStarted = false;

  /** Whether the first update since the last restart has come. */
  get isStarted(): boolean {
    return this.#isStarted;
  }

  get isOwnBehind(): boolean {
    return this.#generations?.isOwnBehind ?? false;
  }

  connect(hasDatagrams: boolean): void {
    this.#generations = hasDatagrams ? new Generations() : undefined;
    this.restart();
  }

  /** Frees all handles. The picture stays as it is until the next `apply`. */
  restart(): void {
    this.#handles.clear();
    this.#stale = new Set(this.entities.values());
    this.#impliedLayer = 0;
    this.#isStarted = false;
  }

  /** Reads a whole update. Throws if the records are malformed. */
  apply(update: Update): Change[] {
    if (update.tick < this.tick) this.#departed = [];
    this.tick = Number(update.tick);
    this.#isStarted = true;
    const nudged = applyNudges(update.nudges, this.tick, this.#handles);
    const changes = nudged.map((entity): Change => ["update", entity]);
    const records = this.#readRecords(update, new Set());
    this.#sample(this.tick);
    return changes.concat(records);
  }

  /** Reads the records of an update whose tick comes by datagram. Throws if they are malformed. */
  amend(update: Update): Change[] {
    const retracked = new Set<TrackedEntity>();
    const changes = this.#readRecords(update, retracked);
    // What has no news waits for the datagram: the player's place must fit `tick` and `applied`.
    if (update.tick > this.tick) this.#sample(Number(update.tick), retracked);
    else if (retracked.size > 0) this.#sample(this.tick);
    return changes;
  }

  /** Takes the entries of a datagram of `tick`, and goes on to that tick if the view is started. */
  follow(tick: number, entries: readonly Entry[]): Change[] {
    const changes: Change[] = [];
    for (const entry of entries) {
      const entity = this.#generations?.admit(entry) && this.#handles.get(entry.handle);
      if (!entity) continue;
      if (entity.turn !== entry.turn || !continues(entity.track, entry.track))
        changes.push(["update", entity]);
      [entity.track, entity.turn] = [entry.track, entry.turn];
    }
    if (this.#isStarted && (tick > this.tick || changes.length > 0)) {
      this.tick = Math.max(this.tick, tick);
      this.#sample(this.tick);
    }
    return changes;
  }

  /** What was in view at `tick`. */
  at(tick: number): Entity[] {
    const all = [...this.entities.values(), ...this.#departed];
    return all.filter(({ enteredTick, leftTick }) => enteredTick <= tick && tick < leftTick);
  }

  #sample(tick: number, entities: Iterable<TrackedEntity> = this.#handles.values()): void {
    this.#updates++;
    for (const entity of entities) entity.advance(tick, this.#updates, this.entities);
    this.#departed = this.#departed.filter(({ leftTick }) => leftTick + HISTORY_UPDATES > tick);
  }

  /** Adds the entities that get a new track to `retracked`. */
  #readRecords(update: Update, retracked: Set<TrackedEntity>): Change[] {
    const tick = Number(update.tick);
    this.layer = this.#impliedLayer = update.layer ?? this.#impliedLayer;
    const changes: Change[] = [];
    for (const reader = new Reader(update.entities); !reader.done;)
      changes.push(this.#readRecord(reader, tick, retracked));
    if (update.complete) {
      for (const entity of this.#stale) changes.push(this.#remove(entity, tick, false));
      this.#stale.clear();
    }
    return changes;
  }

  #readRecord(reader: Reader, tick: number, retracked: Set<TrackedEntity>): Change {
    const handle = readHandle(reader);
    const flags = reader.byte();
    const kind = flags & KIND.mask;
    if (this.#handles.has(handle) === (kind === KIND.enter))
      throw new Error(`a record has the wrong handle ${handle}`);
    const entity = this.#handles.get(handle) ?? this.#enter(handle, reader.bytes(ID_BYTES), tick);
    const isNew = !this.entities.has(entity.id);
    this.entities.set(entity.id, entity);
    if (flags & TRACK_FLAGS) {
      if (this.#generations) [entity.track, entity.turn] = [NO_TRACK, 0];
      entity.track = readTrack(reader, flags, entity.track, tick);
    }
    if (flags & FLAG.parts) readParts(reader, entity.parts);
    if (flags & FLAG.jump) entity.jumped = true;
    if (flags & FLAG.extra) readExtra(reader, entity);
    if (flags & TRACK_FLAGS || kind === KIND.enter) {
      const early = this.#generations?.raise(handle);
      if (early) [entity.track, entity.turn] = [early.track, early.turn];
      retracked.add(entity);
    }
    if (kind === KIND.leave || kind === KIND.gone) {
      this.#handles.delete(handle);
      return this.#remove(entity, tick, kind === KIND.gone);
    }
    return isNew ? ["enter", entity] : ["update", entity];
  }

  #enter(handle: number, idBytes: Uint8Array, tick: number): TrackedEntity {
    const id = hex(idBytes);
    const entity = this.entities.get(id) ?? new TrackedEntity(id, Math.max(this.tick, tick));
    this.#stale.delete(entity);
    entity.parts.clear();
    [entity.track, entity.turn, entity.carrierId] = [NO_TRACK, 0, undefined];
    this.#handles.set(handle, entity);
    return entity;
  }

  #remove(entity: TrackedEntity, tick: number, gone: boolean): Change {
    this.entities.delete(entity.id);
    entity.leftTick = Math.max(this.tick, tick);
    this.#departed.push(entity);
    return ["leave", entity, gone];
  }
}
