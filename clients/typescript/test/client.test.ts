import assert from "node:assert/strict";
import { on, once } from "node:events";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { WebSocket, WebSocketServer } from "ws";
import { CloseReason, PauseReason } from "../src/generated/gamegrid/client/v1/client_pb.js";
import {
  Client,
  type ClientEvents,
  type ClientOptions,
  codec,
  Prediction,
  TypedClient,
} from "../src/index.js";
import { decode, encode, enter, type Message, update, WELCOME } from "./messages.js";

/** A socket on loopback, through which a test speaks the gateway's part. */
async function listen(context: TestContext) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  const close = () => {
    for (const socket of server.clients) socket.terminate();
    server.close();
  };
  context.after(close);
  await once(server, "listening");
  const accept = async () => {
    const [socket] = (await once(server, "connection")) as [WebSocket];
    const messages = on(socket, "message");
    const next = async () => decode(((await messages.next()).value as [Buffer])[0]);
    const until = async (wanted: (message: ReturnType<typeof decode>) => boolean) => {
      for (;;) {
        const message = await next();
        if (wanted(message)) return message;
      }
    };
    const send = (...all: Message[]) => {
      for (const message of all) socket.send(encode(message));
    };
    return { hello: (await next()).hello, socket, until, send };
  };
  return { url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`, server, accept, close };
}

function connect(
  context: TestContext,
  urls: string[],
  options: Partial<ClientOptions> = {},
): Client {
  const client = new Client({ urls, credential: { token: "signed" }, WebSocket, ...options });
  context.after(() => client.logout());
  return client;
}

function event<Name extends keyof ClientEvents>(
  client: Client,
  name: Name,
): Promise<ClientEvents[Name]> {
  return new Promise((resolve) => {
    client.on(name, (...details) => {
      resolve(details);
    });
  });
}

function farewell(
  reason: CloseReason,
  rest: { retry?: boolean; redirectUrl?: string } = {},
): Message {
  return { notices: [{ kind: { case: "close", value: { reason, message: "bye", ...rest } } }] };
}

test("a broken connection resumes on another gateway, with its entities and uncommitted inputs", async (context) => {
  const [first, second] = [await listen(context), await listen(context)];
  const client = connect(context, [first.url, second.url]);
  const log: string[] = [];
  client.on("enter", ({ id }) => log.push(`enter ${id.slice(0, 2)}`));
  client.on("leave", ({ id }) => log.push(`leave ${id.slice(0, 2)}`));
  client.on("welcome", (_, resumed) => log.push(resumed ? "resumed" : "joined"));

  const before = await first.accept();
  assert.deepEqual(before.hello?.credential, { case: "token", value: "signed" });
  before.send(WELCOME, update(50, [...enter(1, 100), ...enter(2, 200)]));
  await event(client, "tick");
  const { me } = client;
  for (const byte of [10, 20]) client.send(Uint8Array.of(byte));
  before.send(update(51, [], { committed: 1n }));
  await event(client, "tick");
  first.close();
  await event(client, "reconnecting");
  client.send(Uint8Array.of(30));

  const after = await second.accept();
  assert.equal(after.hello?.credential.case, "resumeToken");
  after.send(WELCOME, update(49, enter(1, 150), { complete: true }));
  await event(client, "tick");
  const { inputs } = await after.until((message) => message.inputs.length > 0);
  assert.deepEqual(
    inputs.map(({ seq, payload }) => [seq, payload[0]]),
    [
      [2n, 20],
      [3n, 30],
    ],
  );
  assert.deepEqual(log, ["joined", "enter 01", "enter 02", "resumed", "leave 02"]);
  assert.ok(client.me === me && me?.position.x === 150);
  after.send(update(50, [], { committed: 3n }));
  await event(client, "tick");
});

test("a logout without a connection resumes to deliver the last inputs", async (context) => {
  const gateway = await listen(context);
  const client = connect(context, [gateway.url]);
  const before = await gateway.accept();
  before.send(WELCOME);
  await event(client, "welcome");
  before.socket.terminate();
  await event(client, "reconnecting");
  client.send(Uint8Array.of(7));
  const leaving = client.logout();

  const after = await gateway.accept();
  after.send(WELCOME);
  const { inputs } = await after.until((message) => message.logout);
  assert.equal(inputs[0]?.payload[0], 7);
  after.send(farewell(CloseReason.LOGGED_OUT));
  await leaving;
});

test("a redirect is followed, and a close without retry is final", async (context) => {
  const [first, other] = [await listen(context), await listen(context)];
  const client = connect(context, [first.url]);
  (await first.accept()).send(
    WELCOME,
    farewell(CloseReason.RECONNECT, { retry: true, redirectUrl: other.url }),
  );
  (await other.accept()).send(farewell(CloseReason.REPLACED));
  assert.deepEqual(await event(client, "close"), [{ reason: "replaced", message: "bye" }]);
  assert.equal(client.send(Uint8Array.of(1)), undefined);
});

test("topics, pauses and emits reach their listeners, and a logout waits for the gateway", async (context) => {
  const gateway = await listen(context);
  const client = connect(context, [gateway.url]);
  const log: unknown[] = [];
  client.on("publication", (topic, payload) => log.push(topic, payload[0]));
  client.on("pause", (reason) => log.push(reason, client.paused));
  client.on("unpause", () => log.push(client.paused));
  client.on("emit", (payload, { x }) => log.push(payload[0], x));
  const peer = await gateway.accept();
  peer.send(
    WELCOME,
    {
      notices: [
        { kind: { case: "publication", value: { topic: "guild", payload: Uint8Array.of(4) } } },
        {},
      ],
    },
    { notices: [{ kind: { case: "pause", value: { reason: PauseReason.STOPPED } } }] },
    { update: { tick: 9n, emits: [{ x: -5, payload: Uint8Array.of(6) }] } },
  );
  await event(client, "tick");
  assert.deepEqual(log, ["guild", 4, "stopped", true, false, 6, -5]);

  const leaving = client.logout();
  await peer.until((message) => message.logout);
  assert.ok(client.connected);
  peer.send(farewell(CloseReason.LOGGED_OUT));
  await leaving;
  assert.ok(!client.connected);
});

test("a message that cannot be read ends the client with the reason", async (context) => {
  const gateway = await listen(context);
  const client = connect(context, [gateway.url]);
  (await gateway.accept()).send(WELCOME, update(1, [9, 0]));
  const [{ reason, message }] = await event(client, "close");
  assert.equal(reason, "malformed");
  assert.match(message, /handle 9/);
});

test("a silent connection is abandoned in a way that leaves the login standing", async (context) => {
  const gateway = await listen(context);
  connect(context, [gateway.url]);
  const peer = await gateway.accept();
  peer.send(WELCOME);
  const [[code], again] = await Promise.all([
    once(peer.socket, "close") as Promise<[number]>,
    gateway.accept(),
  ]);
  assert.deepEqual([code, again.hello?.credential.case], [4000, "resumeToken"]);
});

test("a login that ends unasked is followed by another, with a token that is fetched then", async (context) => {
  const gateway = await listen(context);
  const tokens = ["first", new Error("the token service is down"), "second"];
  const token = () => {
    const next = tokens.shift() ?? "one too many";
    return next instanceof Error ? Promise.reject(next) : Promise.resolve(next);
  };
  const client = connect(context, [gateway.url], { credential: { token } });
  const log: unknown[] = [];
  client.on("welcome", (_, resumed) => log.push(resumed ? "resumed" : "joined"));
  client.on("expired", (lost) => log.push(lost, client.send(Uint8Array.of(2))));
  client.on("error", (error) => log.push(String(error)));
  const prediction = new Prediction<number>(client, (from, held = 0) => ({ ...from, x: held }));

  const first = await gateway.accept();
  assert.equal(first.hello?.credential.value, "first");
  first.send(WELCOME, update(50, enter(1, 100)));
  await event(client, "tick");
  prediction.send(7, Uint8Array.of(1));
  first.socket.terminate();
  const resume = await gateway.accept();
  assert.equal(resume.hello?.credential.case, "resumeToken");
  resume.send(farewell(CloseReason.LOGGED_OUT));

  await once(gateway.server, "connection");
  const second = await gateway.accept();
  assert.equal(second.hello?.credential.value, "second");
  second.send(WELCOME, update(3, enter(1, 100), { applied: 0n }));
  await event(client, "tick");
  assert.deepEqual(log, ["joined", 1, undefined, "Error: the token service is down", "joined"]);
  assert.equal(prediction.positionAfter(60)?.x, 0);
  assert.equal(client.send(Uint8Array.of(3))?.seq, 2);
  second.send(update(4, [], { applied: 1n, committed: 1n }));
  await event(client, "tick");
  assert.deepEqual([client.applied, client.committed], [2, 2]);
});

test("a client that has played goes on trying after an hour without a connection", async (context) => {
  const gateway = await listen(context);
  const client = connect(context, [gateway.url]);
  const first = await gateway.accept();
  first.send(WELCOME);
  await event(client, "welcome");
  first.socket.terminate();
  const second = await gateway.accept();
  const laterMs = performance.now() + 3_600_000;
  context.mock.method(performance, "now", () => laterMs);
  second.socket.terminate();
  const next = await Promise.race([gateway.accept(), event(client, "close")]);
  assert.ok("hello" in next);
});

test("a listener that throws costs no other listener an event", async (context) => {
  const gateway = await listen(context);
  const client = connect(context, [gateway.url]);
  const shown = context.mock.method(console, "error", () => undefined);
  const names = ["welcome", "enter", "publication", "tick", "reconnecting", "close"] as const;
  const log: string[] = [];
  for (const name of names) {
    client.on(name, () => assert.fail(name));
    client.on(name, () => log.push(name));
  }
  const entities = Array.from({ length: 11 }, (_, n) => enter(n + 1, 100)).flat();
  const publication = { kind: { case: "publication", value: { topic: "guild" } } } as const;
  const first = await gateway.accept();
  first.send(WELCOME, { ...update(1, entities), notices: [publication] });
  await event(client, "tick");
  first.socket.terminate();
  (await gateway.accept()).send(farewell(CloseReason.KICKED));
  await event(client, "close");
  const entered = Array<string>(11).fill("enter");
  assert.deepEqual(log, ["welcome", "publication", ...entered, "tick", "reconnecting", "close"]);
  assert.equal(shown.mock.callCount(), log.length);
});

test("a client that no gateway takes gives up", async (context) => {
  const gateway = await listen(context);
  const client = connect(context, [gateway.url], { giveUpAfterMs: 0 });
  (await gateway.accept()).socket.terminate();
  assert.equal((await event(client, "close"))[0].reason, "unreachable");
});

test("a queued client hears its position, outwaits its patience, and learns of a ban", async (context) => {
  const gateway = await listen(context);
  let nowMs = 0;
  context.mock.method(performance, "now", () => nowMs);
  const client = connect(context, [gateway.url]);
  const queued = (position: number): Message => ({
    notices: [{ kind: { case: "queued", value: { position } } }],
  });
  const before = await gateway.accept();
  before.send(queued(7));
  assert.deepEqual(await event(client, "queued"), [7]);
  nowMs = 3_600_000;
  before.send(queued(6));
  assert.deepEqual(await event(client, "queued"), [6]);
  before.socket.terminate();

  const after = await gateway.accept();
  assert.equal(after.hello?.clientId, before.hello?.clientId);
  const close = { reason: CloseReason.REFUSED, message: "bye", ban: { untilUnixMs: 5000n } };
  after.send({ notices: [{ kind: { case: "close", value: close } }] });
  assert.deepEqual(await event(client, "close"), [
    { reason: "refused", message: "bye", bannedUntilMs: 5000 },
  ]);
});

test("a typed part tells of each change and of its end, and a refusal has its reason", async (context) => {
  class Game extends TypedClient {
    readonly scores = this.part(0, 3, codec.list(codec.u8));
  }
  const gateway = await listen(context);
  const game = new Game(
    { urls: [gateway.url], credential: { guest: "" }, WebSocket },
    btoa("types"),
  );
  const told: unknown[] = [];
  game.on("error", () => told.push("error"));
  game.scores.onChange(({ value }) => {
    assert.ok(value);
  });
  game.scores.onChange(({ value, paths }) => told.push([value, paths]));

  const { hello, send } = await gateway.accept();
  assert.equal(Buffer.from(hello?.schema ?? []).toString(), "types");
  const set = (...bytes: number[]) => [1, 0x20, 1, 3, bytes.length + 1, ...bytes];
  const records = [set(2, 5, 6), set(2, 5, 6), set(1, 7), [1, 0x20, 1, 3, 0], set(0), set(9)];
  send(WELCOME, update(1, enter(1, 0)), ...records.map((each, at) => update(2 + at, each)));
  const value = { reason: CloseReason.INCOMPATIBLE, message: "update it" };
  send({ notices: [{ kind: { case: "close", value } }] });
  const [{ reason, message }] = await event(game, "close");
  assert.deepEqual([reason, message], ["incompatible", "update it"]);
  const gone = ["error", [undefined, [[]]]];
  assert.deepEqual(told, [[[5, 6], [[]]], [[7], [[0], [1]]], ...gone, [[], [[]]], ...gone]);
});
