/** A TCP proxy on loopback that makes a connection slow. Bytes stay in order, as TCP keeps them. */

import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** The round trip is `roundTripMs`, give or take up to `jitterMs`. Returns the proxy's address. */
export async function startProxy(port: number, roundTripMs: number, jitterMs: number) {
  const delayMs = () => (roundTripMs + jitterMs * (2 * Math.random() - 1)) / 2;
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port, noDelay: true });
    relay(near, far, delayMs);
    relay(far, near, delayMs);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `ws://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function relay(from: Socket, to: Socket, delayMs: () => number): void {
  let queue: Promise<unknown> = Promise.resolve();
  const later = (action: () => void) => {
    const due = new Promise((resolve) => setTimeout(resolve, delayMs()));
    queue = queue.then(() => due).then(action);
  };
  from.on("data", (chunk) => {
    later(() => to.write(chunk));
  });
  from.on("error", () => from.destroy());
  from.on("close", () => {
    later(() => to.end());
  });
}
