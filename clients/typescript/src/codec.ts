/**
 * Reads and writes typed values, for generated code. The encoding is in docs/protocol.md.
 *
 * Reading is given the previous value, and returns that very object wherever nothing has changed.
 */

import { Reader } from "./reader.js";
import { hex } from "./records.js";
import { Writer } from "./writer.js";

export interface Codec<T> {
  read(decoder: Decoder, previous: T | undefined): T;
  /** Throws on what the type cannot hold, such as 1.5 or 300 for a `u8`. */
  write(writer: Writer, value: T): void;
}

/** The fields, slots and keys that lead to a change. It is empty for a whole value. */
export type Path = readonly (string | number | bigint | boolean)[];

/** Throws if the bytes are no `T`. `paths` leads to each change from `previous`. */
export function decode<T>(
  codec: Codec<T>,
  bytes: Uint8Array,
  previous?: T,
): { value: T; paths: Path[] } {
  const decoder = new Decoder(bytes);
  const value = decoder.changing(codec, previous);
  if (!decoder.done) throw new Error("more bytes follow the value");
  return { value, paths: decoder.paths };
}

export function encode<T>(codec: Codec<T>, value: T, head: readonly number[] = []): Uint8Array {
  const writer = new Writer();
  writer.bytes(head);
  codec.write(writer, value);
  return writer.finish();
}

class Decoder extends Reader {
  readonly paths: Path[] = [];
  readonly #path: Path[number][] = [];

  /** Reads a value, and notes its own path if it has changed and none of its members says how. */
  changing<T>(codec: Codec<T>, previous: T | undefined): T {
    const known = this.paths.length;
    const value = codec.read(this, previous);
    if (this.paths.length === known && !Object.is(value, previous)) this.note();
    return value;
  }

  /** Reads a member. If its owner is new, that is the only change to note. */
  member<T>(key: Path[number], codec: Codec<T>, owner: unknown, previous: T | undefined): T {
    if (owner === undefined) return codec.read(this, undefined);
    this.#path.push(key);
    const value = this.changing(codec, previous);
    this.#path.pop();
    return value;
  }

  note(...rest: Path): void {
    this.paths.push([...this.#path, ...rest]);
  }
}

export type { Decoder };

export const bool: Codec<boolean> = {
  read: (decoder) => decoder.byte() !== 0,
  write(writer, value) {
    writer.byte(value ? 1 : 0);
  },
};

export const u8 = integer(0, 0xff, "byte", (decoder) => decoder.byte());
export const i8 = integer(-0x80, 0x7f, "byte", (decoder) => (decoder.byte() << 24) >> 24);
export const u16 = integer(0, 0xffff, "varint", (decoder) => decoder.varint());
export const i16 = integer(-0x8000, 0x7fff, "svarint", (decoder) => decoder.svarint());
export const u32 = integer(0, 0xffff_ffff, "varint", (decoder) => decoder.varint());
export const i32 = integer(-0x8000_0000, 0x7fff_ffff, "svarint", (decoder) => decoder.svarint());

export const u64: Codec<bigint> = {
  read: (decoder) => decoder.bigVarint(),
  write(writer, value) {
    if (BigInt.asUintN(64, value) !== value) throw new RangeError(`${String(value)} is no u64`);
    writer.bigVarint(value);
  },
};

export const i64: Codec<bigint> = {
  read(decoder) {
    const zigzag = decoder.bigVarint();
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  },
  write(writer, value) {
    if (BigInt.asIntN(64, value) !== value) throw new RangeError(`${String(value)} is no i64`);
    writer.bigVarint((value << 1n) ^ (value >> 63n));
  },
};

export const f32 = float(4, "Float32");
export const f64 = float(8, "Float64");

// By default a byte order mark at the start of a player's text would be lost.
const textDecoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const textEncoder = new TextEncoder();

export const text: Codec<string> = {
  read: (decoder) => textDecoder.decode(decoder.bytes(decoder.varint())),
  write(writer, value) {
    bytes.write(writer, textEncoder.encode(value));
  },
};

export const bytes: Codec<Uint8Array> = {
  read(decoder, previous) {
    const value = decoder.bytes(decoder.varint());
    return isSame(value, previous) ? previous : value;
  },
  write(writer, value) {
    writer.varint(value.length);
    writer.bytes(value);
  },
};

/** As `Entity.id` has it. */
export const id: Codec<string> = {
  read: (decoder) => hex(decoder.bytes(16)),
  write(writer, value) {
    if (!/^[\da-f]{32}$/i.test(value)) throw new RangeError(`"${value}" is no id of an entity`);
    for (let at = 0; at < 32; at += 2) writer.byte(parseInt(value.slice(at, at + 2), 16));
  },
};

export function option<T>(inner: Codec<T>): Codec<T | null> {
  return {
    read: (decoder, previous) =>
      decoder.byte() === 0 ? null : inner.read(decoder, previous ?? undefined),
    write(writer, value) {
      const given = value ?? undefined;
      bool.write(writer, given !== undefined);
      if (given !== undefined) inner.write(writer, given);
    },
  };
}

/** With a `length` it is an array, whose length does not travel. */
export function list<T>(item: Codec<T>, length?: number): Codec<readonly T[]> {
  return {
    read(decoder, previous) {
      const value: T[] = [];
      for (let slot = 0, count = length ?? decoder.varint(); slot < count; slot++)
        value.push(decoder.member(slot, item, previous, previous?.[slot]));
      for (let slot = value.length; slot < (previous?.length ?? 0); slot++) decoder.note(slot);
      return isSame(value, previous) ? previous : value;
    },
    write(writer, value) {
      if (length === undefined) writer.varint(value.length);
      else if (value.length !== length)
        throw new RangeError(`an array of ${length} items has ${value.length}`);
      for (const each of value) item.write(writer, each);
    },
  };
}

export function map<K extends Path[number], V>(
  keys: Codec<K>,
  values: Codec<V>,
): Codec<ReadonlyMap<K, V>> {
  return {
    read(decoder, previous) {
      const [value, known] = [new Map<K, V>(), decoder.paths.length];
      for (let left = decoder.varint(); left > 0; left--) {
        const key = keys.read(decoder, undefined);
        value.set(key, decoder.member(key, values, previous, previous?.get(key)));
      }
      for (const key of previous?.keys() ?? []) if (!value.has(key)) decoder.note(key);
      return previous && decoder.paths.length === known ? previous : value;
    },
    write(writer, value) {
      writer.varint(value.size);
      for (const [key, each] of value) {
        keys.write(writer, key);
        values.write(writer, each);
      }
    },
  };
}

/** An enum whose variants hold nothing. */
export function oneOf<T extends string>(names: readonly T[]): Codec<T> {
  return {
    read: (decoder) => variantAt(names, decoder),
    write(writer, value) {
      writer.varint(indexOf(names, value));
    },
  };
}

type Fields = Readonly<Record<string, Codec<unknown>>>;
type Members = Record<string | number, unknown>;

/** Here and below the members come from a function, because types can refer to each other. */
export function struct<T>(fields: () => Fields): Codec<T> {
  return lazy(() => record(Object.entries(fields()), () => ({}))) as Codec<T>;
}

export function tuple<T>(items: () => readonly Codec<unknown>[]): Codec<T> {
  return lazy(() => record([...items().entries()], () => [])) as Codec<T>;
}

/** An enum with data. Its values name their variant in `type`. */
export function union<T>(variants: () => readonly (readonly [string, Fields])[]): Codec<T> {
  return lazy(() => {
    const names = variants().map(([type]) => type);
    const cases = variants().map(([type, fields]) => ({
      type,
      codec: record(Object.entries(fields), () => ({ type })),
    }));
    return {
      read(decoder, previous) {
        const { type, codec } = variantAt(cases, decoder);
        return codec.read(decoder, previous?.type === type ? previous : undefined);
      },
      write(writer, value) {
        const index = indexOf(names, value.type);
        writer.varint(index);
        cases[index]?.codec.write(writer, value);
      },
    };
  }) as Codec<T>;
}

function record(
  members: readonly (readonly [string | number, Codec<unknown>])[],
  create: () => object,
): Codec<Members> {
  return {
    read(decoder, previous) {
      const [value, known] = [create() as Members, decoder.paths.length];
      for (const [key, codec] of members)
        value[key] = decoder.member(key, codec, previous, previous?.[key]);
      return previous && decoder.paths.length === known ? previous : value;
    },
    write(writer, value) {
      for (const [key, codec] of members) codec.write(writer, value[key]);
    },
  };
}

function lazy(make: () => Codec<Members>): Codec<unknown> {
  let codec: Codec<Members> | undefined;
  return {
    read: (decoder, previous) => (codec ??= make()).read(decoder, previous as Members | undefined),
    write(writer, value) {
      (codec ??= make()).write(writer, value as Members);
    },
  };
}

function integer(
  least: number,
  most: number,
  form: "byte" | "varint" | "svarint",
  read: (decoder: Decoder) => number,
): Codec<number> {
  return {
    read,
    write(writer, value) {
      if (!Number.isInteger(value) || value < least || value > most)
        throw new RangeError(`${value} is no whole number from ${least} to ${most}`);
      writer[form](value);
    },
  };
}

function float(length: number, kind: "Float32" | "Float64"): Codec<number> {
  const view = new DataView(new ArrayBuffer(length));
  const buffer = new Uint8Array(view.buffer);
  const [get, set] = [`get${kind}`, `set${kind}`] as const;
  return {
    read(decoder) {
      for (let at = 0; at < length; at++) buffer[at] = decoder.byte();
      return view[get](0, true);
    },
    write(writer, value) {
      view[set](0, value, true);
      if (!Number.isFinite(view[get](0, true)))
        throw new RangeError(`${value} is no finite ${kind}, so the game would drop the input`);
      writer.bytes(buffer);
    },
  };
}

function variantAt<T>(variants: readonly T[], decoder: Decoder): T {
  const variant = variants[decoder.varint()];
  if (variant === undefined) throw new Error("an enum has no such variant");
  return variant;
}

function indexOf(names: readonly unknown[], name: unknown): number {
  const index = names.indexOf(name);
  if (index < 0) throw new RangeError(`"${String(name)}" is none of ${names.join(", ")}`);
  return index;
}

function isSame<T extends ArrayLike<unknown>>(value: T, previous: T | undefined): previous is T {
  if (previous?.length !== value.length) return false;
  for (let at = 0; at < value.length; at++) if (!Object.is(value[at], previous[at])) return false;
  return true;
}
