/** Runs `Welcome.translation`, which drops the fields that a later release of the game has added. */

import { Reader } from "./reader.js";
import { Writer } from "./writer.js";

const CODE = {
  fixed: 0,
  varint: 1,
  counted: 2,
  repeat: 3,
  times: 4,
  sequence: 5,
  choice: 6,
  drop: 7,
  insert: 8,
};

export class Translation {
  readonly #roots: readonly number[];
  readonly #operations: readonly (readonly number[])[];

  constructor(bytes: Uint8Array) {
    const reader = new Reader(bytes);
    const numbers = () => Array.from({ length: reader.varint() }, () => reader.varint());
    this.#roots = numbers();
    this.#operations = Array.from({ length: reader.varint() }, numbers);
  }

  /** `entry` is an index into the client's schema. Throws if the bytes do not fit. */
  apply(entry: number, bytes: Uint8Array): Uint8Array {
    const [reader, writer] = [new Reader(bytes), new Writer()];
    this.#run(this.#roots[entry], reader, writer);
    if (!reader.done) throw new Error("more bytes follow the value");
    return writer.finish();
  }

  /** With no `writer` it only reads. */
  #run(index: number | undefined, reader: Reader, writer: Writer | undefined): void {
    const [code, ...operands] = this.#operations[index ?? -1] ?? [];
    const [first = 0, second] = operands;
    const copyCount = () => {
      const count = reader.varint();
      writer?.varint(count);
      return count;
    };
    switch (code) {
      case CODE.fixed:
      case CODE.counted: {
        const bytes = reader.bytes(code === CODE.fixed ? first : copyCount());
        writer?.bytes(bytes);
        return;
      }
      case CODE.varint: {
        const number = reader.bigVarint();
        writer?.bigVarint(number);
        return;
      }
      case CODE.repeat:
        for (let left = copyCount(); left > 0; left--) this.#run(first, reader, writer);
        return;
      case CODE.times:
        for (let left = first; left > 0; left--) this.#run(second, reader, writer);
        return;
      case CODE.sequence:
        for (const step of operands) this.#run(step, reader, writer);
        return;
      case CODE.choice:
        this.#run(operands[reader.varint()], reader, writer);
        return;
      case CODE.drop:
        this.#run(first, reader, undefined);
        return;
      case CODE.insert:
        writer?.bytes(operands);
        return;
      default:
        throw new Error("the bytes do not fit the translation");
    }
  }
}
