/** A client whose sockets and clock are in a test's hands. */

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { CloseReason } from "../src/generated/gamegrid/client/v1/client_pb.js";
import { Client, type ClientOptions, type Socket } from "../src/index.js";
import { decode, encode, type Message, WELCOME } from "./messages.js";

/** A socket in memory, through which a test speaks the gateway's part. */
class Peer implements Socket {
  binaryType = "";
  readonly url: string;
  readonly sent: ReturnType<typeof decode>[] = [];
  closedWith: number | undefined;
  readonly #listeners = new Map<string, (event: { data: unknown }) => void>();

  constructor(url: string) {
    this.url = new URL(url).href;
  }

  get inputs(): bigint[] {
    return this.sent.flatMap(({ inputs }) => inputs.map(({ seq }) => seq));
  }

  get hasLogout(): boolean {
    return this.sent.some(({ logout }) => logout);
  }

  send(data: Uint8Array): void {
    this.sent.push(decode(data));
  }

  close(code: number): void {
    this.closedWith = code;
    this.fire("close");
  }

  addEventListener(type: string, listener: (event: { data: unknown }) => void): void {
    this.#listeners.set(type, listener);
  }

  fire(type: string, data?: unknown): void {
    this.#listeners.get(type)?.({ data });
  }

  say(...messages: Message[]): void {
    for (const message of messages) this.fire("message", encode(message).slice().buffer);
  }
}

export const ABANDONED = 4000;

export function move(url: string, certificateHash = new Uint8Array()): Message {
  return {
    notices: [
      { kind: { case: "move", value: { url, ticket: Uint8Array.of(9), certificateHash } } },
    ],
  };
}

export function farewell(reason: CloseReason, retry = false): Message {
  return { notices: [{ kind: { case: "close", value: { reason, retry } } }] };
}

/** A client on a virtual clock that has had a welcome and then these messages. */
export function playing(context: TestContext, ...messages: Message[]) {
  return playingWith(context, {}, ...messages);
}

export function playingWith(
  context: TestContext,
  {
    make = (options) => new Client(options),
    ...options
  }: Partial<ClientOptions> & { make?: (options: ClientOptions) => Client },
  ...messages: Message[]
) {
  context.mock.timers.reset();
  context.mock.timers.enable({ apis: ["setTimeout"] });
  let nowMs = 0;
  // A mock would record each of the many calls.
  performance.now = () => nowMs;
  context.after(() => Reflect.deleteProperty(performance, "now"));
  /** No timer fires meanwhile, and then all that are due do. */
  const stall = (ms: number) => {
    nowMs += ms;
    context.mock.timers.tick(ms);
  };
  const wait = (ms: number) => {
    for (let left = ms; left > 0; left--) stall(1);
  };
  const peers: Peer[] = [];
  class WebSocket extends Peer {
    constructor(url: string) {
      super(url);
      peers.push(this);
    }
  }
  /** Opens the latest socket. */
  const accept = () => {
    const peer = peers.at(-1);
    assert.ok(peer?.sent.length === 0, "there is a new socket");
    peer.fire("open");
    return peer;
  };
  const client = make({ urls: ["ws://first"], credential: { guest: "" }, WebSocket, ...options });
  wait(1);
  const old = accept();
  old.say(WELCOME, ...messages);
  const log: string[] = [];
  const names = ["welcome", "upgrade", "enter", "leave", "publication", "gap"] as const;
  for (const name of [...names, "reconnecting", "expired", "close", "error"] as const)
    client.on(name, () => log.push(name));
  return { client, old, peers, accept, stall, wait, log };
}
