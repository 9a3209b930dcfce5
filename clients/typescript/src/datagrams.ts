/**
 * What a client says in datagrams, and when: its NACKs, and its inputs until they have arrived.
 * The rules are in docs/webtransport.md, under "From the client".
 */

import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  ClientDatagramSchema,
  type ServerDatagram,
} from "./generated/gamegrid/client/v1/client_pb.js";
import type { OutgoingInput } from "./outbox.js";
import { Path } from "./path.js";

/** The protocol allows 1,100, but Chromium promises to send no more than this. */
export const MAX_DATAGRAM_BYTES = 1024;

/** The most that the fields beside the inputs take. */
const HEAD_BYTES = 39;
const MISSING_BITS = 64;
/** A report can be lost too. */
const REPORTS_PER_GAP = 3;
const REPEAT_INPUTS_MS = 15;
const REPORT_INTERVAL_MS = 500;

/** Of one connection. Inputs go by their numbers on the wire. */
export class Datagrams {
  /** Those of the latest datagram. */
  tick = 0;
  applied = 0;
  /** The tick of the last `Pause`, which datagrams from before it do not end. */
  pausedAfter = 0;
  readonly path = new Path();
  #latest = 0n;
  #missing = 0n;
  #reportsOwed = 0;
  /** The inputs that are neither acknowledged nor on the stream. */
  #carried: OutgoingInput[] = [];
  /** The first input of a connection can have any number, so no later one may overtake it. */
  #opening: "none" | "streamed" | "arrived" = "none";
  #sentMs = -Infinity;
  #isDue = false;

  /** Whether there is reason to send one. */
  get isDue(): boolean {
    return this.#isDue;
  }

  /** Returns false for a datagram that is to be ignored. */
  read(datagram: ServerDatagram, nowMs: number, roundTripMs: number): boolean {
    const { number, tick, applied, lastInput, committed } = datagram;
    if (number <= this.#latest) return false;
    // Those before the first may only have overtaken the welcome.
    if (this.#latest > 0n && number > this.#latest + 1n) this.path.noteLoss(nowMs);
    [this.tick, this.applied] = [Number(tick), Number(applied)];
    const gap = BigInt(Math.min(Number(number - this.#latest - 1n), MISSING_BITS));
    const missing = (this.#missing << (gap + 1n)) | ((1n << gap) - 1n);
    [this.#latest, this.#missing] = [number, BigInt.asUintN(MISSING_BITS, missing)];
    if (gap) this.#reportsOwed = REPORTS_PER_GAP;

    if (lastInput) this.#opening = "arrived";
    const acknowledged = lastInput > committed ? lastInput : committed;
    this.#carried = this.#carried.filter(({ seq }) => seq > acknowledged);
    this.path.noteAcknowledged(acknowledged, nowMs, roundTripMs);

    const repeats = this.#carried.length > 0 && this.path.isLossy(nowMs);
    const quietMs = repeats ? REPEAT_INPUTS_MS : REPORT_INTERVAL_MS;
    this.#isDue ||= this.#reportsOwed > 0 || nowMs - this.#sentMs >= quietMs;
    this.#reportsOwed = Math.max(0, this.#reportsOwed - 1);
    return true;
  }

  /** Takes inputs that are sent for the first time, and returns those that go on the stream now. */
  route(fresh: readonly OutgoingInput[], isLeaving: boolean, nowMs: number): OutgoingInput[] {
    if (fresh.length === 0 && !isLeaving) return [];
    const inputs = this.#carried;
    inputs.push(...fresh);
    this.path.noteSent(fresh.at(-1)?.seq ?? 0n, nowMs);
    const fits = HEAD_BYTES + encode({ inputs }).length <= MAX_DATAGRAM_BYTES;
    if (fits && !isLeaving && this.#opening !== "streamed") {
      this.#isDue = true;
      return [];
    }
    if (this.#opening === "none") this.#opening = "streamed";
    return inputs.splice(0);
  }

  write(received: number, ping: number, nowMs: number): Uint8Array<ArrayBuffer> {
    [this.#isDue, this.#sentMs] = [false, nowMs];
    const report = { latest: this.#latest, missing: this.#missing, received: BigInt(received) };
    return encode({ ...report, inputs: this.#carried, ping });
  }
}

function encode(datagram: MessageInitShape<typeof ClientDatagramSchema>): Uint8Array<ArrayBuffer> {
  return toBinary(ClientDatagramSchema, create(ClientDatagramSchema, datagram));
}
