/** A WebTransport in memory, through which a test speaks the gateway's part. */

import type { TestContext } from "node:test";
import { setImmediate } from "node:timers/promises";
import { decode, decodeDatagram, encode, type Message } from "./messages.js";

export class Transport {
  readonly url: string;
  readonly options: WebTransportOptions;
  readonly sent: ReturnType<typeof decode>[] = [];
  readonly reports: ReturnType<typeof decodeDatagram>[] = [];
  readonly ready: Promise<void>;
  readonly closed: Promise<void>;
  readonly datagrams: Record<string, unknown>;
  isClosed = false;
  /** The browser takes no further datagram until this is resolved. */
  congestion = Promise.resolve();
  readonly #handshake = deferred();
  readonly #end = deferred();
  readonly #stream = source();
  readonly #incoming = source();

  constructor(url: string, options: WebTransportOptions, isSafari: boolean) {
    [this.url, this.options] = [url, options];
    [this.ready, this.closed] = [this.#handshake.promise, this.#end.promise];
    const writable = new WritableStream<Uint8Array>({
      write: (bytes) => {
        this.reports.push(decodeDatagram(bytes));
        return this.congestion;
      },
    });
    const outgoing = isSafari ? { createWritable: () => writable } : { writable };
    this.datagrams = { readable: this.#incoming.readable, ...outgoing };
  }

  createBidirectionalStream() {
    const writable = new WritableStream<Uint8Array>({
      write: (frame) => {
        const length = Buffer.from(frame).readUInt32BE();
        this.sent.push(decode(frame.subarray(4, 4 + length)));
      },
    });
    return Promise.resolve({ readable: this.#stream.readable, writable });
  }

  close(): void {
    this.isClosed = true;
    void this.fail();
  }

  /** Each of these returns once the client has dealt with it. */
  accept(): Promise<void> {
    this.#handshake.resolve();
    return setImmediate();
  }

  fail(): Promise<void> {
    const error = new Error("the session is lost");
    for (const { reject } of [this.#handshake, this.#end]) reject(error);
    for (const { controller } of [this.#stream, this.#incoming]) controller.error(error);
    return setImmediate();
  }

  finish(): Promise<void> {
    this.#stream.controller.close();
    return setImmediate();
  }

  write(...chunks: Uint8Array[]): Promise<void> {
    for (const chunk of chunks) this.#stream.controller.enqueue(chunk);
    return setImmediate();
  }

  say(...messages: Message[]): Promise<void> {
    return this.write(frames(...messages));
  }

  datagram(bytes: Uint8Array): Promise<void> {
    this.#incoming.controller.enqueue(bytes);
    return setImmediate();
  }
}

/** Gives the runtime a `WebTransport` for one test. Returns the list of those that are made. */
export function installTransport(context: TestContext, isSafari = false): Transport[] {
  const made: Transport[] = [];
  class WebTransport extends Transport {
    constructor(url: string, options: WebTransportOptions) {
      super(url, options, isSafari);
      made.push(this);
    }
  }
  Object.assign(globalThis, { WebTransport });
  context.after(() => Reflect.deleteProperty(globalThis, "WebTransport"));
  return made;
}

export function frames(...messages: Message[]): Buffer {
  return Buffer.concat(messages.map(encode).flatMap((bytes) => [lengthOf(bytes.length), bytes]));
}

export function lengthOf(bytes: number): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes);
  return length;
}

export function deferred() {
  let resolve!: () => void;
  let reject!: (error: Error) => void;
  const promise = new Promise<void>((...settle) => ([resolve, reject] = settle));
  return { promise, resolve, reject };
}

function source() {
  let controller!: ReadableStreamDefaultController<Uint8Array>;
  const readable = new ReadableStream<Uint8Array>({ start: (given) => (controller = given) });
  return { readable, controller };
}
