import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeJson, decodeNumbers, encodeJson, encodeNumbers } from "../src/index.js";
import { MAX_QUEUED_INPUTS } from "../src/outbox.js";
import { Session } from "../src/session.js";
import {
  correct,
  decode,
  encode,
  enter,
  LIMITS,
  type Message,
  update,
  WELCOME,
  welcome,
} from "./messages.js";

function sessionAfter(...messages: Message[]): Session {
  const session = new Session({ guest: "Ada" });
  for (const message of [WELCOME, ...messages]) session.receive(encode(message), 0);
  return session;
}

function drain(session: Session, nowMs: number): Uint8Array[] {
  const messages = [];
  for (let bytes; (bytes = session.poll(nowMs));) messages.push(bytes);
  return messages;
}

test("an entity is interpolated between updates and dead-reckoned a little past them", () => {
  const { view } = sessionAfter(
    update(10, enter(2, 100, 10)),
    update(11),
    update(13, correct(2, 20, -30)),
  );
  const xs = [9, 10.5, 12, 14.5, 500].map((tick) => view.at(13)[0]?.positionAt(tick).x);
  assert.deepEqual(xs, [100, 105, 130, 120, 50]);
});

test("a jump is not interpolated", () => {
  const { view } = sessionAfter(update(10, enter(2, 100)), update(11, correct(2, 5000, 0, true)));
  assert.deepEqual(
    [10.9, 11].map((tick) => view.at(11)[0]?.positionAt(tick).x),
    [100, 5100],
  );
});

test("an entity is in the picture from the tick that it entered until the tick that it left", () => {
  const { view } = sessionAfter(update(10, enter(2, 100)), update(12, [2, 0x03]));
  assert.equal(view.entities.size, 0);
  assert.deepEqual(
    [9.5, 10, 11.5, 12].map((tick) => view.at(tick).length),
    [0, 1, 1, 0],
  );
});

test("the clock runs evenly through jitter, and stops when the updates do", () => {
  const session = sessionAfter();
  const lags = [];
  for (let tick = 1000; tick < 1200; tick++) {
    session.receive(encode(update(tick)), tick * 50 + ((tick * 7) % 31) - 15);
    lags.push(tick + 0.4 - session.clock.renderTick(tick * 50 + 20));
  }
  assert.ok(lags.slice(50).every((lag) => Math.abs(lag - 2) < 0.1));
  assert.equal(session.clock.renderTick(1300 * 50), session.clock.renderTick(1400 * 50));
});

test("an input is timed by the round trip, less the time that the gateway held the ping", () => {
  const session = sessionAfter();
  const [{ ping } = { ping: 0 }] = drain(session, 1000).map(decode);
  session.receive(encode({ ...update(100), pong: { ping, heldMicros: 40_000 } }), 1190);
  assert.equal(session.clock.roundTripMs, 150);
  session.send(Uint8Array.of(1), 1200);
  const inputs = drain(session, 1200).flatMap((bytes) => decode(bytes).inputs);
  assert.deepEqual(
    inputs.map(({ seq, tick, seenTick }) => [seq, tick, seenTick]),
    [[1n, 104n, 98n]],
  );
});

test("messages are acknowledged as often as the gateway asks", () => {
  const session = sessionAfter();
  const counts = drain(session, 0);
  for (let tick = 1; tick <= 25; tick++) {
    session.receive(encode(update(tick)), 0);
    counts.push(...drain(session, 0));
  }
  assert.deepEqual(
    counts.map((bytes) => decode(bytes).received),
    [1n, 11n, 21n],
  );
});

test("a backlog of inputs goes out within the gateway's limits", () => {
  const session = sessionAfter();
  for (let n = 0; n < MAX_QUEUED_INPUTS; n++) assert.ok(session.send(new Uint8Array(1000), 0));
  assert.equal(session.send(Uint8Array.of(1), 0), undefined);
  assert.throws(() => session.send(new Uint8Array(1025), 0), /the limit is 1024/);
  const sentAt = (nowMs: number) => {
    const messages = drain(session, nowMs);
    assert.ok(messages.every(({ length }) => length <= LIMITS.maxMessageBytes));
    return messages.flatMap((bytes) => decode(bytes).inputs).length;
  };
  assert.equal(sentAt(0), LIMITS.maxInputsPerSecond);
  assert.equal(sentAt(5000), LIMITS.maxPendingInputs - LIMITS.maxInputsPerSecond);
  session.receive(encode(update(1, [], { committed: 100n })), 5000);
  assert.equal(sentAt(5000), 100);
});

test("numbers and JSON read back as they were written", () => {
  const numbers = [0, -1, 63, -64, 64, 2 ** 31 - 1, -(2 ** 31)];
  assert.deepEqual([...encodeNumbers([1000, -25])], [0xd0, 0x0f, 0x31]);
  assert.deepEqual(decodeNumbers(encodeNumbers(numbers)), numbers);
  assert.deepEqual(decodeJson(encodeJson({ name: "é" })), { name: "é" });
  assert.deepEqual([decodeNumbers(undefined), decodeJson(undefined)], [[], undefined]);
});

test("an input delay moves the tick that is predicted, and not the one that is named", () => {
  const [plain, delayed] = [0, 3].map((delay) => {
    const session = sessionAfter(welcome(delay), update(100));
    const due = session.send(Uint8Array.of(1), 0)?.tick;
    return [due, drain(session, 0).flatMap((bytes) => decode(bytes).inputs)[0]?.tick];
  });
  assert.deepEqual(
    [plain, delayed],
    [
      [101, 101n],
      [104, 101n],
    ],
  );
});

test("an input that is not timed names no tick, and is stamped for the input delay", () => {
  const session = sessionAfter(welcome(3), update(100));
  session.send(Uint8Array.of(1), 40.5, { timed: false });
  const [input] = drain(session, 60).flatMap((bytes) => decode(bytes).inputs);
  assert.deepEqual([input?.tick, input?.sentMillis], [0n, 40]);
});

test("a kind that the protocol cannot carry is refused before it takes a number", () => {
  const session = sessionAfter();
  for (const kind of [-1, 0.5, 2 ** 32, NaN]) {
    assert.throws(() => session.send(Uint8Array.of(1), 0, { kind }), RangeError);
  }
  assert.equal(session.send(Uint8Array.of(1), 0, { kind: 1 })?.seq, 1);
});

test("the hellos of one client share an id and count their attempts", () => {
  const [one, other] = [new Session({ guest: "" }), new Session({ guest: "" })];
  const [first, second, stranger] = [one, one, other].map((each) => decode(each.hello()).hello);
  assert.deepEqual([first?.attempt, second?.attempt], [1, 2]);
  assert.equal(first?.clientId, second?.clientId);
  assert.notEqual(first?.clientId, stranger?.clientId);
});

test("a resume brings the latest bookmark, with the latest subscriptions", () => {
  const session = sessionAfter(
    { bookmark: { tick: 5n, index: 2, subscriptions: Uint8Array.of(1, 9) } },
    { bookmark: { tick: 8n } },
    update(12),
  );
  const bookmark = decode(session.hello()).hello?.bookmark;
  assert.deepEqual([bookmark?.tick, bookmark?.index], [8n, 0]);
  assert.deepEqual(bookmark?.subscriptions, Uint8Array.of(1, 9));
  const gap = encode({ notices: [{ kind: { case: "gap", value: {} } }] });
  assert.deepEqual(session.receive(gap, 0), [["gap"]]);
});

test("an upgrade replaces the rules, and can restart the view, in the same login", () => {
  const session = sessionAfter(update(10, [...enter(2, 100), ...enter(3, 200)]));
  const value = { rules: { tickRate: 20, version: 2 }, restartsView: true };
  const events = session.receive(encode({ notices: [{ kind: { case: "upgrade", value } }] }), 0);
  assert.deepEqual(events, [["upgrade", session.welcome]]);
  assert.deepEqual([session.welcome?.key, session.welcome?.rules.version], ["ada", 2]);
  session.receive(encode(update(11, enter(3, 210), { complete: true })), 0);
  assert.equal(session.view.entities.size, 1);
});
