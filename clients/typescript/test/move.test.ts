import assert from "node:assert/strict";
import { test } from "node:test";
import { Addition, CloseReason } from "../src/generated/gamegrid/client/v1/client_pb.js";
import { Prediction } from "../src/index.js";
import { enter, LIMITS, type Message, update, WELCOME } from "./messages.js";
import { ABANDONED, farewell, move, playing, playingWith } from "./rig.js";

const MOVE = move("ws://second/gateway-1?thread=2");

test("a move takes the inputs and the bookmark along, and the game hears nothing of it", (context) => {
  const subscriptions = Uint8Array.of(5);
  const entities = [...enter(1, 100), ...enter(2, 200)];
  const { client, old, accept, wait, log } = playing(context, update(50, entities), {
    ...MOVE,
    bookmark: { tick: 48n, subscriptions },
  });
  const next = accept();
  const [first, hello] = [old.sent[0]?.hello, next.sent[0]?.hello];
  assert.ok(first?.additions.includes(Addition.MOVES));
  assert.deepEqual(
    [next.url, hello?.credential.case, hello?.ticket[0], hello?.bookmark, hello?.additions],
    ["ws://second/gateway-1?thread=2", "resumeToken", 9, undefined, first?.additions],
  );

  for (const byte of [10, 20]) client.send(Uint8Array.of(byte));
  old.say({ ...update(51, [], { committed: 1n }), bookmark: { tick: 49n, index: 3 } });
  next.say({}, { ...update(99), notices: [{ kind: { case: "gap", value: {} } }] });
  assert.deepEqual([client.tick, old.inputs, next.sent.length], [51, [1n, 2n], 1]);

  next.say(WELCOME);
  old.say(farewell(CloseReason.REPLACED));
  const { bookmark, received } = next.sent[1] ?? assert.fail("nothing was sent");
  assert.deepEqual(
    [bookmark?.tick, bookmark?.index, bookmark?.subscriptions[0], received],
    [49n, 3, 5, 3n],
  );
  next.say(update(52, entities, { complete: true }));
  client.send(Uint8Array.of(30));
  wait(4000);
  assert.deepEqual(next.inputs, [2n, 3n]);
  assert.equal(next.sent.filter((message) => message.bookmark).length, 1);
  assert.deepEqual([old.closedWith, next.closedWith], [ABANDONED, undefined]);
  assert.deepEqual([client.connected, client.tick, log], [true, 52, []]);
});

test("an encrypted connection is not left for one in clear text", (context) => {
  const { old, peers } = playingWith(context, { urls: ["wss://first"] }, MOVE);
  assert.equal(peers.length, 1);
  old.say(move("wss://second"));
  assert.equal(peers[1]?.url, "wss://second/");
});

test("a client without a bookmark sends an empty one", (context) => {
  const next = playing(context, MOVE).accept();
  next.say(WELCOME);
  assert.equal(next.sent[1]?.bookmark?.tick, 0n);
});

test("the picture stays as it was when the new gateway repeats a tick", (context) => {
  const entities = [...enter(1, 100), ...enter(2, 200, 10), ...enter(3, 0)];
  const start = { update: { ...update(50, entities).update, layer: 4 } } as Message;
  const { client, accept } = playing(context, start, update(51), update(52, [3, 2]), MOVE);
  const prediction = new Prediction<number>(client, (at, held = 0) => ({ ...at, x: at.x + held }));
  prediction.send(7, Uint8Array.of(1));
  const picture = () => ({
    others: client.entitiesAt(50.5).map((entity) => entity.positionAt(50.5).x),
    me: prediction.positionAfter(70)?.x,
    layer: client.layer,
  });
  const before = picture();
  assert.deepEqual([before.others, before.layer], [[100, 205, 0], 4]);
  assert.ok(before.me && before.me > 100);

  const next = accept();
  next.say(WELCOME);
  assert.deepEqual(picture(), before);
  next.say(update(52, [...enter(1, 100), ...enter(2, 220, 10)], { applied: 0n, complete: true }));
  assert.deepEqual(picture(), { ...before, layer: 0 });
});

test("a move into another version of the game is told as an upgrade", (context) => {
  const { accept, log } = playing(context, MOVE);
  const value = { resumeToken: Uint8Array.of(7), rules: { version: 2 }, limits: LIMITS };
  accept().say({ notices: [{ kind: { case: "welcome", value } }] });
  assert.deepEqual(log, ["upgrade"]);
});

for (const failure of ["closes", "breaks", "sends text", "sends nonsense", "is late"] as const) {
  test(`the old connection goes on, and can be moved again, if the new one ${failure}`, (context) => {
    const { client, old, accept, wait, log } = playing(context, MOVE);
    const next = accept();
    wait(3999);
    next.say({});
    assert.equal(next.closedWith, undefined);
    if (failure === "closes") next.say(farewell(CloseReason.LOGGED_OUT));
    if (failure === "breaks") next.fire("error");
    if (failure === "sends text") next.fire("message", "text");
    if (failure === "sends nonsense") next.fire("message", Uint8Array.of(0x12, 9).buffer);
    if (failure === "is late") wait(1);
    next.say(WELCOME);
    client.send(Uint8Array.of(1));
    assert.deepEqual([next.closedWith, old.closedWith], [ABANDONED, undefined]);
    assert.deepEqual([old.inputs, next.inputs], [[1n], []]);

    old.say(MOVE);
    const third = accept();
    third.say(WELCOME);
    assert.deepEqual([third.inputs, log], [[1n], []]);
  });
}

test("a move to an address that cannot be opened is given up", (context) => {
  const { old, peers, log } = playing(context, move("nowhere"));
  old.say(MOVE);
  assert.deepEqual([peers.length, old.closedWith, log], [2, undefined, []]);
});

for (const end of ["breaks", "is closed"] as const) {
  test(`if the old connection ${end} first, the client resumes as usual`, (context) => {
    const { old, accept, wait, log } = playing(context, { ...MOVE, bookmark: { tick: 48n } });
    const next = accept();
    if (end === "breaks") old.fire("close");
    else old.say(farewell(CloseReason.RECONNECT, true));
    next.say(WELCOME);
    assert.deepEqual([next.closedWith, next.sent.length], [ABANDONED, 1]);

    wait(100);
    const resumed = accept();
    const hello = resumed.sent[0]?.hello;
    assert.deepEqual(
      [resumed.url, hello?.ticket.length, hello?.bookmark?.tick],
      ["ws://first/", 0, 48n],
    );
    resumed.say(WELCOME);
    assert.deepEqual([resumed.sent[1]?.bookmark, log], [undefined, ["reconnecting", "welcome"]]);
  });
}

test("a logout waits for the end of a move, and goes to the gateway that has the player", (context) => {
  for (const arrives of [true, false]) {
    const { client, old, accept, wait } = playing(context, MOVE);
    const next = accept();
    void client.logout();
    old.say(update(1));
    assert.ok(!old.hasLogout);
    if (arrives) next.say(WELCOME);
    else wait(4000);
    assert.deepEqual([next.hasLogout, old.hasLogout], [arrives, !arrives]);
  }
});

test("a logout gives up a move that has not sent its hello", (context) => {
  const { client, old, peers } = playing(context, MOVE);
  void client.logout();
  peers[1]?.fire("open");
  assert.deepEqual([old.hasLogout, peers[1]?.closedWith, peers[1]?.sent], [true, ABANDONED, []]);
});

test("a move is ignored by a client that is moving or leaving", (context) => {
  const moving = playing(context, MOVE, move("ws://third"));
  assert.deepEqual([moving.peers.length, moving.accept().url.includes("second")], [2, true]);

  const leaving = playing(context);
  void leaving.client.logout();
  leaving.old.say(MOVE);
  assert.equal(leaving.peers.length, 1);
});
