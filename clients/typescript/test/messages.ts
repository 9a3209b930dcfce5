/** Builds what a gateway sends. */

import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import * as wire from "../src/generated/gamegrid/client/v1/client_pb.js";
import { encodeNumbers } from "../src/index.js";

export type Message = Exclude<
  MessageInitShape<typeof wire.ServerMessageSchema>,
  wire.ServerMessage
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

/** Entity number `n` enters on the handle `n`, moving along x by `speed` a tick. */
export function enter(n: number, x: number, speed = 0): number[] {
  return [n, 0x05, ...id(n), ...encodeNumbers([x, 0, 64 * speed, 0])];
}

export function correct(n: number, dx: number, speedChange = 0, jump = false): number[] {
  return [n, jump ? 0x44 : 0x04, ...encodeNumbers([dx, 0, 64 * speedChange, 0])];
}

function id(n: number): Uint8Array {
  return new Uint8Array(16).fill(n);
}
