/** Messages on a stream: each comes after its length in 4 bytes, big-endian. */

const LENGTH_BYTES = 4;
const MAX_MESSAGE_BYTES = 4 * 1024 * 1024;

export function framed(message: Uint8Array): Uint8Array<ArrayBuffer> {
  const frame = new Uint8Array(LENGTH_BYTES + message.length);
  new DataView(frame.buffer).setUint32(0, message.length);
  frame.set(message, LENGTH_BYTES);
  return frame;
}

export class FrameReader {
  readonly #length = new Uint8Array(LENGTH_BYTES);
  /** The length or the message, whichever comes next. */
  #piece = this.#length;
  #filled = 0;

  /** Yields the messages that this chunk completes. Throws at one that is too long. */
  *read(chunk: Uint8Array): Generator<ArrayBuffer> {
    for (let rest = chunk; ;) {
      const piece = this.#piece;
      const taken = rest.subarray(0, piece.length - this.#filled);
      piece.set(taken, this.#filled);
      rest = rest.subarray(taken.length);
      this.#filled += taken.length;
      if (this.#filled < piece.length) return;
      this.#filled = 0;
      if (piece === this.#length) {
        const length = new DataView(piece.buffer).getUint32(0);
        if (length > MAX_MESSAGE_BYTES) throw new Error(`a message has ${length} bytes`);
        this.#piece = new Uint8Array(length);
      } else {
        this.#piece = this.#length;
        yield piece.buffer;
      }
    }
  }
}
