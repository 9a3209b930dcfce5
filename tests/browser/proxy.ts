/** A reverse proxy on loopback that has a gateway at `/play/`, and nothing anywhere else. */

import { once } from "node:events";
import { createServer, type IncomingMessage, request, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";

const PREFIX = "/play";
const HOST = "127.0.0.1";

/** Returns the page's address. `gatewayPort` is asked for each request. */
export async function startProxy(gatewayPort: () => number): Promise<string> {
  const inner = ({ url = "" }: IncomingMessage) =>
    url.startsWith(`${PREFIX}/`) ? url.slice(PREFIX.length) : undefined;
  const proxy = createServer((asked, answer) => {
    const path = inner(asked);
    if (!path) return void answer.writeHead(404).end();
    request({ host: HOST, port: gatewayPort(), path, agent: false }, (reply) => {
      reply.pipe(answer.writeHead(reply.statusCode ?? 502, reply.headers));
    })
      .on("error", () => answer.destroy())
      .end();
  });
  proxy.on("upgrade", (asked, client) => {
    const path = inner(asked);
    if (!path) return void client.end("HTTP/1.1 404 Not Found\r\n\r\n");
    const headers = Object.entries(asked.headers).map(
      ([name, value]) => `${name}: ${String(value)}`,
    );
    const gateway = connect({ host: HOST, port: gatewayPort(), noDelay: true });
    gateway.write([`GET ${path} HTTP/1.1`, ...headers, "", ""].join("\r\n"));
    gateway.on("error", () => client.destroy()).pipe(client);
    client.on("error", () => gateway.destroy()).pipe(gateway);
  });
  return `${await listen(proxy)}${PREFIX}/`;
}

/** Returns the server's address. The server does not keep the script from ending. */
export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, HOST).unref(), "listening");
  return `http://${HOST}:${(server.address() as AddressInfo).port}`;
}
