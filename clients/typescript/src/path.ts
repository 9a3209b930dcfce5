/** Judges the path of a connection's datagrams, by their gaps and by how inputs are acknowledged. */

const LOSSY_MS = 10_000;
/** An acknowledgement that takes so much longer than a round trip shows a loss. */
const OVERDUE_MS = 40;

export class Path {
  /** The last input that has left, and when it first did. */
  #newest = { seq: 0n, sentMs: 0 };
  /** The same for the one whose acknowledgement is timed. */
  #timed = this.#newest;
  #acknowledged = 0n;
  /** So many datagrams in a row have found that overdue, and acknowledged nothing new. */
  #overdue = 0;
  #lossyUntilMs = -Infinity;

  /** One overdue datagram does not show it, as it may only have been read late. */
  get isOneWay(): boolean {
    return this.#overdue > 1;
  }

  isLossy(nowMs: number): boolean {
    return nowMs < this.#lossyUntilMs;
  }

  noteSent(seq: bigint, nowMs: number): void {
    if (seq > this.#newest.seq) this.#newest = { seq, sentMs: nowMs };
  }

  noteLoss(nowMs: number): void {
    this.#lossyUntilMs = nowMs + LOSSY_MS;
  }

  /** Call it for each datagram. */
  noteAcknowledged(seq: bigint, nowMs: number, roundTripMs: number): void {
    if (seq > this.#acknowledged) [this.#acknowledged, this.#overdue] = [seq, 0];
    if (this.#timed.seq <= this.#acknowledged) this.#timed = this.#newest;
    const { seq: awaited, sentMs } = this.#timed;
    if (awaited > this.#acknowledged && sentMs + roundTripMs + OVERDUE_MS <= nowMs) {
      this.#overdue++;
      this.noteLoss(nowMs);
    }
  }
}
