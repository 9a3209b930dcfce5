/** Builds what a gateway sends. */

import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import * as wire from "../src/generated/gamegrid/client/v1/client_pb.js";
import { encodeNumbers } from "../src/index.js";

export type Message = Exclude<
  MessageInitShape<typeof wire.ServerMessageSchema>,
  wire.ServerMessage
>;

export type Datagram = Exclude<
  MessageInitShape<typeof wire.ServerDatagramSchema>,
  wire.ServerDatagram
>;

export const LIMITS = {
  acknowledgeEvery: 10,
  maxMessageBytes: 16_384,
  maxInputBytes: 1024,
  maxInputsPerSecond: 240,
  maxPendingInputs: 256,
};
/** The entity that `enter(1, …)` makes is the player's own. */
export const WELCOME = welcome(0);

export function welcome(inputDelayTicks: number): Message {
  return {
    notices: [
      {
        kind: {
          case: "welcome",
          value: {
            entityId: id(1),
            key: "ada",
            resumeToken: Uint8Array.of(7),
            rules: { tickRate: 20, inputDelayTicks },
            limits: LIMITS,
          },
        },
      },
    ],
  };
}

export function encode(message: Message): Uint8Array {
  return toBinary(wire.ServerMessageSchema, create(wire.ServerMessageSchema, message));
}

export function decode(bytes: Uint8Array): wire.ClientMessage {
  return fromBinary(wire.ClientMessageSchema, bytes);
}

export function update(
  tick: number,
  records: number[] = [],
  rest: { applied?: bigint; committed?: bigint; complete?: boolean } = {},
): Message {
  return { update: { tick: BigInt(tick), entities: Uint8Array.from(records), ...rest } };
}

/** Entity number `n` enters on the handle `n` or another, moving along x by `speed` a tick. */
export function enter(n: number, x: number, speed = 0, handle = n): number[] {
  return [handle, 0x05, ...id(n), ...encodeNumbers([x, 0, 64 * speed, 0])];
}

export function correct(n: number, dx: number, speedChange = 0, jump = false): number[] {
  return [n, jump ? 0x44 : 0x04, ...encodeNumbers([dx, 0, 64 * speedChange, 0])];
}

/** A record that gives an entity a heading below 16,384, and perhaps a carrier. */
export function bearing(n: number, heading: number, carrier?: number): number[] {
  const id = carrier === undefined ? [] : new Array<number>(16).fill(carrier);
  return [n, 0x80, 3 + id.length, id.length ? 2 : 1, (heading & 0x7f) | 0x80, heading >> 7, ...id];
}

/** A datagram's entry, `dx` from the entry before it, moving along x by `speed` a tick. */
export function entry(generation: number, n: number, dx: number, speed = 0): number[] {
  return [generation, ...correct(n, dx, speed)];
}

export function datagram(
  number: number,
  tick: number,
  tracks: number[] = [],
  rest: Datagram = {},
): Uint8Array {
  const head = { number: BigInt(number), tick: BigInt(tick), tracks: Uint8Array.from(tracks) };
  return toBinary(
    wire.ServerDatagramSchema,
    create(wire.ServerDatagramSchema, { ...head, ...rest }),
  );
}

export function decodeDatagram(bytes: Uint8Array): wire.ClientDatagram {
  return fromBinary(wire.ClientDatagramSchema, bytes);
}

function id(n: number): Uint8Array {
  return new Uint8Array(16).fill(n);
}
