/** Writes what `Reader` reads. */
export class Writer {
  readonly #bytes: number[] = [];

  byte(byte: number): void {
    this.#bytes.push(byte & 0xff);
  }

  bytes(bytes: Iterable<number>): void {
    for (const byte of bytes) this.#bytes.push(byte);
  }

  varint(value: number): void {
    let rest = value >>> 0;
    for (; rest >= 0x80; rest >>>= 7) this.byte(rest | 0x80);
    this.byte(rest);
  }

  svarint(value: number): void {
    this.varint((value << 1) ^ (value >> 31));
  }

  bigVarint(value: bigint): void {
    let rest = value;
    for (; rest >= 0x80n; rest >>= 7n) this.byte(Number(rest & 0x7fn) | 0x80);
    this.byte(Number(rest));
  }

  finish(): Uint8Array {
    return Uint8Array.from(this.#bytes);
  }
}
