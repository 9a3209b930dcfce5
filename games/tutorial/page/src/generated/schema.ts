// Written by the game's `schema` command. Do not edit it: run that again.

import { type ClientOptions, codec, TypedClient } from "@gamegrid/client";

export interface Goal {
  readonly x: number;
  readonly y: number;
}
export const Goal: codec.Codec<Goal> = codec.struct(() => ({
  x: codec.i32,
  y: codec.i32,
}));

/** The client sends this when it logs in, for the gateway to compare with the game's. */
const SCHEMA =
  "AQMBAARnb2FsBQAAAAVpc19pdAAAAAEEdGFncwADAQRHb2FsAAIBeAAHAQABeQAHAQAA";

/** A `Client` that knows the game's types. */
export class GameClient extends TypedClient {
  readonly parts = {
    isIt: this.part(1, 0, codec.bool),
    tags: this.part(2, 1, codec.u32),
  } as const;

  readonly inputs = {
    goal: this.input(0, Goal),
  } as const;

  readonly emits = {
  } as const;

  readonly topics = {
  } as const;

  constructor(options: ClientOptions) {
    super(options, SCHEMA);
  }
}
