/** A UDP relay on loopback, which can lose packets. */

import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";

const HOST = "127.0.0.1";

export class Relay {
  /** The server's port. */
  target = 0;
  /** It drops one packet in this many, of each way of each flow: all for 1. */
  dropEvery = Infinity;
  readonly #front = createSocket("udp4").unref();
  /** By the client's port. */
  readonly #flows = new Map<number, (packet: Buffer) => void>();

  /** How many client sockets have sent to it. */
  get flows(): number {
    return this.#flows.size;
  }

  /** Returns its address. It does not keep the script from ending. */
  async listen(): Promise<string> {
    this.#front.on("message", (packet, { port }) => {
      (this.#flows.get(port) ?? this.#open(port))(packet);
    });
    await once(this.#front.bind(0, HOST), "listening");
    return `${HOST}:${this.#front.address().port}`;
  }

  #open(clientPort: number): (packet: Buffer) => void {
    const back = createSocket("udp4").bind(0, HOST).unref();
    back.on("message", this.#way(this.#front, clientPort));
    const forward = this.#way(back, this.target);
    this.#flows.set(clientPort, forward);
    return forward;
  }

  #way(socket: Socket, port: number): (packet: Buffer) => void {
    let count = 0;
    return (packet) => {
      if (++count % this.dropEvery !== 0) socket.send(packet, port, HOST);
    };
  }
}
