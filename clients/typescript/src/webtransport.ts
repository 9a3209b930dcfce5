/** A WebTransport session that looks like a WebSocket, and has datagrams too. */

import { framed, FrameReader } from "./frames.js";
import { LOGOUT_CODE, type Socket } from "./socket.js";

/**
 * The browser's queues, whose lengths have an older and a newer name. An outgoing datagram is soon
 * stale. Incoming ones need room while a page is busy, as one that is dropped looks like a loss.
 */
const QUEUES = {
  outgoingMaxAge: 100,
  outgoingHighWaterMark: 1,
  outgoingMaxBufferedDatagrams: 1,
  incomingHighWaterMark: 64,
  incomingMaxBufferedDatagrams: 64,
};

type EventType = "open" | "message" | "datagram" | "close" | "error";
type Listener = (event: { data: unknown }) => void;

/** Safari has only `createWritable`, and older browsers only `writable`. */
type DatagramStreams = WebTransportDatagramDuplexStream & { createWritable?(): WritableStream };

export class WebTransportSocket implements Socket {
  binaryType = "arraybuffer";
  readonly #transport: WebTransport;
  readonly #listeners = new Map<EventType, Listener>();
  #stream: WritableStreamDefaultWriter | undefined;
  #datagrams: WritableStreamDefaultWriter | undefined;
  /** The datagram that waits for the browser to take the one before it. */
  #waiting: Uint8Array | undefined;
  #isWriting = false;

  static get isSupported(): boolean {
    return "WebTransport" in globalThis;
  }

  /** With a hash, it trusts that certificate and no other. */
  constructor(url: string, certificateHash: Uint8Array) {
    const hash = { algorithm: "sha-256", value: new Uint8Array(certificateHash) };
    const trust = certificateHash.length > 0 && { serverCertificateHashes: [hash] };
    this.#transport = new WebTransport(url, { requireUnreliable: true, ...trust });
    // The stream tells of the end, after the messages that came before it.
    this.#transport.closed.catch(() => undefined);
    this.#run().catch(() => {
      this.#fire("error");
    });
  }

  /** It keeps one listener of each type. */
  addEventListener(type: EventType, listener: Listener): void {
    this.#listeners.set(type, listener);
  }

  send(message: Uint8Array): void {
    this.#stream?.write(framed(message)).catch(() => undefined);
  }

  /** Each datagram says all that earlier ones did, so only the newest ever waits. */
  sendDatagram(datagram: Uint8Array): void {
    this.#waiting = datagram;
    if (!this.#isWriting) this.#writeDatagrams().catch(() => undefined);
  }

  close(code: number): void {
    this.#listeners.clear();
    // Closing would drop the logout from the stream. The gateway closes once it has read that.
    if (code !== LOGOUT_CODE) this.#transport.close();
  }

  async #run(): Promise<void> {
    await this.#transport.ready;
    const datagrams: DatagramStreams = Object.assign(this.#transport.datagrams, QUEUES);
    this.#datagrams = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    const stream = await this.#transport.createBidirectionalStream();
    this.#stream = stream.writable.getWriter();
    this.#fire("open");

    readChunks(datagrams.readable, (datagram) => {
      this.#fire("datagram", datagram);
    }).catch(() => undefined);
    const frames = new FrameReader();
    await readChunks(stream.readable, (chunk) => {
      for (const message of frames.read(chunk)) this.#fire("message", message);
    });
    this.#fire("close");
  }

  async #writeDatagrams(): Promise<void> {
    this.#isWriting = true;
    for (let datagram; (datagram = this.#waiting);) {
      this.#waiting = undefined;
      await this.#datagrams?.write(datagram);
    }
    this.#isWriting = false;
  }

  #fire(type: EventType, data?: unknown): void {
    this.#listeners.get(type)?.({ data });
  }
}

async function readChunks(stream: ReadableStream, take: (chunk: Uint8Array) => void) {
  const reader = (stream as ReadableStream<Uint8Array>).getReader();
  for (let read; !(read = await reader.read()).done;) take(read.value);
}
