/** Reads the bytes and varints that entity records are made of. It throws on what is cut short. */
export class Reader {
  readonly #bytes: Uint8Array;
  #offset = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get done(): boolean {
    return this.#offset === this.#bytes.length;
  }

  byte(): number {
    const byte = this.#bytes[this.#offset++];
    if (byte === undefined) throw new Error("the bytes end too early");
    return byte;
  }

  /** A copy, so that a part does not keep its whole message alive. */
  bytes(length: number): Uint8Array {
    const end = this.#offset + length;
    if (end > this.#bytes.length) throw new Error("the bytes end too early");
    const copy = new Uint8Array(this.#bytes.subarray(this.#offset, end));
    this.#offset = end;
    return copy;
  }

  varint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.byte();
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80 && value < 2 ** 32) return value;
    }
    throw new Error("a varint has more than 32 bits");
  }

  bigVarint(): bigint {
    let value = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.byte();
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw new Error("a varint has more than 64 bits");
  }

  svarint(): number {
    const value = this.varint();
    return (value >>> 1) ^ -(value & 1);
  }
}
