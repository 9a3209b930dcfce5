/** The encodings that games commonly give to parts, emits and inputs. */

import { Reader } from "./reader.js";
import { Writer } from "./writer.js";

const decoder = new TextDecoder();
const encoder = new TextEncoder();

/** Reads what `View::numbers` wrote. A missing part has no numbers. Throws on other bytes. */
export function decodeNumbers(bytes: Uint8Array | undefined): number[] {
  const numbers = [];
  for (const reader = new Reader(bytes ?? new Uint8Array()); !reader.done;)
    numbers.push(reader.svarint());
  return numbers;
}

/** Writes signed 32-bit numbers as zigzag varints. */
export function encodeNumbers(numbers: readonly number[]): Uint8Array {
  const writer = new Writer();
  for (const number of numbers) writer.svarint(number);
  return writer.finish();
}

/** Reads UTF-8. A missing part is the empty text. */
export function decodeText(bytes: Uint8Array | undefined): string {
  return decoder.decode(bytes);
}

/** Reads what `View::json` wrote. A missing part is `undefined`. Throws on other bytes. */
export function decodeJson(bytes: Uint8Array | undefined): unknown {
  return bytes && JSON.parse(decodeText(bytes));
}

/** Writes an input that the game reads with `Input::json`. */
export function encodeJson(value: unknown): Uint8Array {
  return encoder.encode(JSON.stringify(value));
}
