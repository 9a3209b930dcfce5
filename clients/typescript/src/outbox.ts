/** Numbers inputs, keeps them until they are committed, and sends them within the limits. */

export interface OutgoingInput {
  readonly seq: bigint;
  readonly payload: Uint8Array;
  readonly tick: bigint;
  readonly seenTick: bigint;
  readonly kind: number;
  readonly sentMillis: number;
}

export interface InputLimits {
  readonly maxMessageBytes: number;
  readonly maxInputsPerSecond: number;
  readonly maxPendingInputs: number;
}

/** More uncommitted inputs than this are refused. */
export const MAX_QUEUED_INPUTS = 1024;
/** More than the bytes around an input's payload, and more than those around a message's inputs. */
const FRAMING_BYTES = 64;

export class Outbox {
  /** The number of the last input. */
  last = 0;
  /** The number of the last input of earlier logins. On the wire, each login counts from 1. */
  base = 0;
  #queue: OutgoingInput[] = [];
  /** How many at the head of the queue went out on this connection. */
  #sent = 0;
  #allowance = 0;
  #refilledMs = -Infinity;

  get committed(): number {
    return this.last - this.#queue.length;
  }

  push(input: Omit<OutgoingInput, "seq">): number | undefined {
    if (this.#queue.length >= MAX_QUEUED_INPUTS) return undefined;
    this.#queue.push({ ...input, seq: BigInt(++this.last - this.base) });
    return this.last;
  }

  commit(through: number): void {
    const { length } = this.#queue.splice(0, Math.max(0, through - this.committed));
    this.#sent = Math.max(0, this.#sent - length);
  }

  /** The login has ended. Drops the inputs that are not committed, and returns how many. */
  expire(): number {
    this.base = this.last;
    this.#sent = 0;
    return this.#queue.splice(0).length;
  }

  /** A new connection has got none of them. */
  restart(): void {
    this.#sent = 0;
  }

  get isEmpty(): boolean {
    return this.#queue.length === 0;
  }

  get hasUnsent(): boolean {
    return this.#sent < this.#queue.length;
  }

  /** The inputs of the next message. */
  take(limits: InputLimits, nowMs: number): OutgoingInput[] {
    const rate = limits.maxInputsPerSecond;
    this.#allowance = Math.min(rate, this.#allowance + (rate * (nowMs - this.#refilledMs)) / 1000);
    this.#refilledMs = nowMs;
    const end = Math.min(limits.maxPendingInputs, this.#sent + Math.floor(this.#allowance));
    const inputs = [];
    let bytes = FRAMING_BYTES;
    for (const input of this.#queue.slice(this.#sent, end)) {
      bytes += input.payload.length + FRAMING_BYTES;
      if (bytes > limits.maxMessageBytes && inputs.length > 0) break;
      inputs.push(input);
    }
    this.#sent += inputs.length;
    this.#allowance -= inputs.length;
    return inputs;
  }
}
