/** A client's way to WebTransport and back. */

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { setImmediate } from "node:timers/promises";
import { Addition, CloseReason } from "../src/generated/gamegrid/client/v1/client_pb.js";
import { type ClientOptions, codec, Prediction, TypedClient } from "../src/index.js";
import { datagram, type decode, encode, enter, entry, update, WELCOME } from "./messages.js";
import { ABANDONED, farewell, move, playing, playingWith } from "./rig.js";
import { deferred, frames, installTransport, lengthOf } from "./transport.js";

const OFFER = move("https://{host}:4433/play");
const ENTITIES = [...enter(1, 100), ...enter(2, 200, 10)];

/** A client that has just been offered WebTransport. */
function offered(context: TestContext, { isSafari = false, ...options }: Choices = {}) {
  const transports = installTransport(context, isSafari);
  const rig = playingWith(context, options, update(10, ENTITIES), OFFER);
  return { ...rig, transports, transport: transports[0] ?? assert.fail("no session was opened") };
}

async function moved(context: TestContext, choices: Choices = {}) {
  const rig = offered(context, choices);
  await rig.transport.accept();
  await rig.transport.say(WELCOME, update(10, ENTITIES, { complete: true }));
  assert.equal(rig.client.transport, "webtransport");
  return rig;
}

type Choices = Parameters<typeof playingWith>[1] & { isSafari?: boolean };

function asksForDatagrams({ sent }: { sent: ReturnType<typeof decode>[] }): boolean | undefined {
  return sent[0]?.hello?.additions.includes(Addition.DATAGRAMS);
}

test("a client asks for WebTransport if the runtime has it, unless it is told not to", (context) => {
  assert.equal(asksForDatagrams(playing(context).old), false);
  installTransport(context);
  assert.equal(asksForDatagrams(playing(context).old), true);
  assert.equal(asksForDatagrams(playingWith(context, { webTransport: false }).old), false);
});

test("an offer leads to the WebSocket's host, and pins a certificate if it has a hash", (context) => {
  const transports = installTransport(context);
  const value = new Uint8Array(32).fill(3);
  playingWith(context, { urls: ["wss://[::1]:7777/path"] }, move("https://{host}:4433", value));
  const { old, accept } = playing(context, move("ws://second:1/"));
  accept().say(WELCOME, OFFER);
  assert.equal(old.closedWith, ABANDONED);
  assert.deepEqual(
    transports.map(({ url, options }) => [url, options.serverCertificateHashes]),
    [
      ["https://[::1]:4433", [{ algorithm: "sha-256", value }]],
      ["https://second:4433/play", undefined],
    ],
  );
});

for (const isSafari of [false, true]) {
  const api = isSafari ? "createWritable" : "writable";
  test(`a client moves to WebTransport unnoticed, and plays there through \`${api}\``, async (context) => {
    const { client, old, transport, log } = offered(context, { isSafari });
    const prediction = new Prediction<number>(client, (at, held = 0) => ({
      ...at,
      x: at.x + held,
    }));
    await transport.accept();
    assert.deepEqual([transport.sent[0]?.hello?.ticket[0], asksForDatagrams(transport)], [9, true]);
    prediction.send(5, Uint8Array.of(1));
    await transport.datagram(datagram(1, 11, entry(1, 2, 999)));
    assert.deepEqual([client.transport, client.tick, old.inputs], ["websocket", 10, [1n]]);

    await transport.say(WELCOME, update(10, ENTITIES, { complete: true }));
    assert.deepEqual([client.transport, old.closedWith], ["webtransport", ABANDONED]);
    assert.ok(transport.sent[1]?.bookmark);
    assert.equal(transport.reports[0]?.inputs[0]?.seq, 1n);
    const predicted = prediction.positionAfter(20)?.x;
    await transport.datagram(datagram(2, 12, entry(1, 1, 110), { applied: 1n, lastInput: 1n }));
    assert.deepEqual([predicted, prediction.positionAfter(20)?.x], [150, 150]);
    assert.deepEqual(
      [...client.entities.values()].map(({ position }) => position.x),
      [110, 220],
    );
    assert.deepEqual([transport.reports[1]?.missing, log], [1n, []]);
  });
}

test("a typed part is told once, also when it comes just after the datagram of its tick", async (context) => {
  class Game extends TypedClient {
    readonly health = this.part(0, 7, codec.u8);
  }
  const make = (options: ClientOptions) => new Game(options, "");
  const { client, transport } = await moved(context, { make });
  assert.ok(client instanceof Game);
  const told: unknown[] = [];
  client.health.onChange(({ entity, value }) => told.push([value, entity.position.x]));
  client.on("tick", (tick) => told.push(tick));
  await transport.datagram(datagram(1, 11, entry(1, 2, 215)));
  await transport.say(update(11, [2, 0x20, 1, 7, 2, 90]));
  await transport.datagram(datagram(2, 12, entry(1, 2, 230)));
  assert.deepEqual(told, [11, [90, 215], 12]);
});

test("while the browser cannot send, only the newest datagram waits", async (context) => {
  const { client, transport } = await moved(context);
  const congestion = deferred();
  transport.congestion = congestion.promise;
  for (let n = 0; n < 4; n++) client.send(Uint8Array.of(n));
  congestion.resolve();
  await setImmediate();
  assert.deepEqual(
    transport.reports.map(({ inputs }) => inputs.length),
    [1, 4],
  );
});

test("messages are read however the stream cuts them", async (context) => {
  const { client, transport } = await moved(context);
  const bytes = frames({}, update(11, enter(3, 0)), {}, update(12, enter(4, 0)), {});
  await transport.write(...Array.from(bytes, (byte) => Uint8Array.of(byte)));
  await transport.datagram(datagram(1, 12));
  assert.deepEqual([client.entities.size, transport.reports[0]?.received], [4, 7n]);
});

test("a message can have 4 MiB, and the length of a longer one ends the connection", async (context) => {
  const { transport, log } = await moved(context);
  const limit = 4 * 1024 * 1024;
  const value = { payload: new Uint8Array(limit - 15) };
  const largest = encode({ notices: [{ kind: { case: "publication", value } }] });
  assert.equal(largest.length, limit);
  await transport.write(lengthOf(limit), largest, lengthOf(limit + 1));
  assert.deepEqual([log, transport.isClosed], [["publication", "reconnecting"], true]);
});

test("a malformed datagram ends the client, as a malformed message does", async (context) => {
  const { client, transport } = await moved(context);
  const reasons: string[] = [];
  client.on("close", ({ reason }) => reasons.push(reason));
  await transport.datagram(datagram(1, 11, [1]));
  assert.deepEqual([reasons, transport.isClosed], [["malformed"], true]);
});

for (const failure of ["is refused", "never answers"] as const) {
  test(`the WebSocket goes on if UDP ${failure}`, async (context) => {
    const { client, old, transport, wait, log } = offered(context);
    if (failure === "is refused") await transport.fail();
    else wait(4000);
    client.send(Uint8Array.of(1));
    assert.deepEqual([transport.isClosed, old.closedWith, old.inputs], [true, undefined, [1n]]);
    assert.deepEqual([client.transport, log], ["websocket", []]);
  });
}

test("after 800 ms of silence the client resumes over WebSocket, and takes no offer for a minute", async (context) => {
  const { client, transport, transports, accept, wait, log } = await moved(context);
  wait(799);
  await transport.datagram(datagram(1, 10));
  client.send(Uint8Array.of(1));
  wait(799);
  assert.deepEqual(log, []);
  wait(1);
  assert.deepEqual([log, transport.isClosed], [["reconnecting"], true]);

  wait(1);
  const peer = accept();
  peer.say(WELCOME);
  assert.deepEqual([peer.url, peer.inputs, client.transport], ["ws://first/", [1n], "websocket"]);
  const tried = [];
  for (const ms of [59_998, 1]) {
    for (let left = ms; left > 0; left -= 1000) {
      wait(Math.min(left, 1000));
      peer.say({});
    }
    peer.say(OFFER);
    tried.push(transports.length > 1);
  }
  assert.deepEqual([asksForDatagrams(peer), tried], [true, [false, true]]);
});

for (const isHeard of [false, true]) {
  test(`datagrams that acknowledge ${isHeard ? "inputs, however late, keep" : "no input do not keep"} the session`, async (context) => {
    const { client, transport, wait, log } = await moved(context);
    let number = 0;
    while (log.length === 0 && ++number < 40) {
      client.send(Uint8Array.of(1));
      wait(50);
      const lastInput = BigInt(isHeard ? number >> 3 : 0);
      if (!transport.isClosed) await transport.datagram(datagram(number, 10, [], { lastInput }));
    }
    assert.deepEqual([log, number], isHeard ? [[], 40] : [["reconnecting"], 17]);
  });
}

test("a page that was busy reads what has come before it takes the gateway for silent", async (context) => {
  const { client, transport, stall, wait, log } = await moved(context);
  stall(3000);
  await transport.datagram(datagram(1, 70));
  wait(799);
  assert.deepEqual([client.transport, log], ["webtransport", []]);
});

for (const end of ["fail", "finish"] as const) {
  test(`when a session ends by a ${end}, the client resumes over WebSocket and passes over the next offer`, async (context) => {
    const { transport, transports, accept, wait, log } = await moved(context);
    await transport[end]();
    wait(100);
    accept().say(WELCOME, OFFER);
    assert.deepEqual([transports.length, log], [1, ["reconnecting", "welcome"]]);
  });
}

test("a move to another region leads to a WebSocket, where tracks build on each other again", async (context) => {
  const { client, transport, accept, log } = await moved(context);
  await transport.say(move("ws://second"));
  accept().say(WELCOME, update(11, ENTITIES), update(12, [1, 0x04, 2, 0, 0, 0]));
  assert.deepEqual([client.transport, transport.isClosed, log], ["websocket", true, []]);
  assert.deepEqual([client.tick, client.me?.position.x], [12, 101]);
});

test("a logout does not wait for UDP that is blocked", (context) => {
  const { client, old, transport } = offered(context);
  void client.logout();
  assert.deepEqual([old.hasLogout, transport.isClosed], [true, true]);
});

test("a logout goes on the stream, and the session stays until the gateway has answered", async (context) => {
  const { client, transport, log } = await moved(context);
  const loggedOut = client.logout();
  await setImmediate();
  assert.deepEqual([transport.sent.at(-1)?.logout, transport.isClosed], [true, false]);
  await transport.say(farewell(CloseReason.LOGGED_OUT));
  await loggedOut;
  assert.deepEqual([log, transport.isClosed], [["close"], true]);
});

for (const inputs of [1, 300]) {
  test(`a page that is closed with ${inputs} inputs under way sends one logout, and lets it out`, async (context) => {
    const page = new EventTarget();
    const globals = {
      onpagehide: null,
      addEventListener: page.addEventListener.bind(page),
      removeEventListener: page.removeEventListener.bind(page),
    };
    Object.assign(globalThis, globals);
    context.after(() => Object.keys(globals).map((it) => Reflect.deleteProperty(globalThis, it)));
    const { client, transport, log } = await moved(context);
    for (let n = 0; n < inputs; n++) client.send(Uint8Array.of(1));
    page.dispatchEvent(new Event("pagehide"));
    await setImmediate();
    assert.equal(
      transport.sent.findIndex(({ logout }) => logout),
      transport.sent.length - 1,
    );
    assert.deepEqual([log, transport.isClosed], [["close"], false]);
  });
}
