/** What a game's generated `GameClient` is made of. */

import { Client, type ClientOptions } from "./client.js";
import { type Codec, decode, encode, type Path } from "./codec.js";
import type { Entity } from "./entity.js";
import type { SendOptions } from "./session.js";
import type { Position } from "./track.js";
import { Translation } from "./translation.js";

/** A typed part of entities. */
export interface PartType<T> {
  /** Its latest value, if the entity has it. What has not changed in it stays the same object. */
  of(entity: Entity | undefined): T | undefined;
  /**
   * Listens for an entity that comes into view with the part, and for each change of it. Returns the
   * function that removes the listener.
   */
  onChange(listener: (change: PartChange<T>) => void): () => void;
}

export interface PartChange<T> {
  readonly entity: Entity;
  /** `undefined` if the entity no longer has the part. */
  readonly value: T | undefined;
  /** `undefined` if it did not have it. */
  readonly previous: T | undefined;
  /** Leads to each field, slot and key that differs, as in `["bag", 3, "count"]`. */
  readonly paths: readonly Path[];
}

export interface InputType<T> {
  /** As `Client.send`. It also throws on a value that the type cannot hold. */
  send(value: T, options?: SendOptions): { seq: number; tick: number } | undefined;
  /** The payload, for `Prediction.send`. */
  encode(value: T): Uint8Array;
}

export interface EmitType<T> {
  on(listener: (value: T, position: Position) => void): () => void;
}

export interface TopicType<T> {
  /** `subtopic` is what follows the `/` in the topic's name, or empty. */
  on(listener: (value: T, subtopic: string) => void): () => void;
}

/** What is known of one part of one entity. */
interface Decoded<T> {
  bytes?: Uint8Array | undefined;
  value?: T | undefined;
  /** What the entity's next event will tell of, and what its present one does. */
  pending?: PartChange<T> | undefined;
  announced?: PartChange<T> | undefined;
}

export class TypedClient extends Client {
  readonly #translations = new WeakMap<Uint8Array, Translation>();

  /** `schema` is in base 64. */
  constructor(options: ClientOptions, schema: string) {
    super({ ...options, schema: Uint8Array.from(atob(schema), (it) => it.charCodeAt(0)) });
  }

  /** Here and below, `entry` is its index in the schema. */
  protected part<T>(entry: number, number: number, codec: Codec<T>): PartType<T> {
    const all = new WeakMap<Entity, Decoded<T>>();
    const refresh = (entity: Entity) => {
      const bytes = entity.parts.get(number);
      let known = all.get(entity);
      if (bytes === known?.bytes) return known;
      if (!known) all.set(entity, (known = {}));
      const previous = known.value;
      const { value, paths } = (bytes && this.#read(entry, codec, bytes, previous)) ?? ABSENT;
      [known.bytes, known.value] = [bytes, value];
      if (!Object.is(value, previous)) known.pending = { entity, value, previous, paths };
      return known;
    };
    // Bytes cannot wait to be read, as the next connection may bring another translation.
    this.#onEntity((entity) => {
      const known = refresh(entity);
      if (known) [known.announced, known.pending] = [known.pending, undefined];
    });
    return {
      of: (entity) => entity && refresh(entity)?.value,
      onChange: (listener) =>
        this.#onEntity((entity) => {
          const change = all.get(entity)?.announced;
          if (change) listener(change);
        }),
    };
  }

  protected input<T>(number: number, codec: Codec<T>): InputType<T> {
    return {
      send: (value, options) => this.send(encode(codec, value, [number]), options),
      encode: (value) => encode(codec, value, [number]),
    };
  }

  protected emit<T>(entry: number, number: number, codec: Codec<T>): EmitType<T> {
    return {
      on: (listener) =>
        this.on("emit", (payload, position) => {
          const read = payload[0] === number && this.#read(entry, codec, payload.subarray(1));
          if (read) listener(read.value, position);
        }),
    };
  }

  protected topic<T>(entry: number, name: string, codec: Codec<T>): TopicType<T> {
    return {
      on: (listener) =>
        this.on("publication", (topic, payload) => {
          const read = `${topic}/`.startsWith(`${name}/`) && this.#read(entry, codec, payload);
          if (read) listener(read.value, topic.slice(name.length + 1));
        }),
    };
  }

  #onEntity(listener: (entity: Entity) => void): () => void {
    const stops = [this.on("enter", listener), this.on("update", listener)];
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** `undefined` for bytes that are no `T`, such as an operator's text on a typed topic. */
  #read<T>(entry: number, codec: Codec<T>, bytes: Uint8Array, previous?: T) {
    try {
      return decode(codec, this.#translation?.apply(entry, bytes) ?? bytes, previous);
    } catch {
      return undefined;
    }
  }

  get #translation(): Translation | undefined {
    const program = this.welcome?.translation;
    if (!program?.length) return undefined;
    if (!this.#translations.has(program)) this.#translations.set(program, new Translation(program));
    return this.#translations.get(program);
  }
}

const ABSENT = { value: undefined, paths: [[]] };
