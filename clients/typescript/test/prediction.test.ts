import assert from "node:assert/strict";
import { test } from "node:test";
import { Prediction } from "../src/index.js";
import { Session } from "../src/session.js";
import { correct, decode, encode, enter, type Message, update, WELCOME } from "./messages.js";

const SPEED = 40;
const FRAME_MS = 10;

/**
 * Plays for 6 s of virtual time, with a round trip of 150 ms and 30 ms of jitter, against a server
 * on which a held direction moves the player. `keys` has the direction taken at each time.
 */
function play(keys: Record<number, number>, pushes: Record<number, number> = {}) {
  const session = new Session({ guest: "" });
  const source = {
    get me() {
      return session.view.entities.get(session.welcome?.id ?? "");
    },
    get tick() {
      return session.view.tick;
    },
    get applied() {
      return session.applied;
    },
    get appliedTick() {
      return session.appliedTick;
    },
    get committed() {
      return session.outbox.committed;
    },
    firstInput: 1,
    renderTick: (nowMs = 0) => session.clock.renderTick(nowMs),
    arrivalTick: (nowMs = 0) => session.clock.arrivalTick(nowMs),
    send: (payload: Uint8Array, { nowMs = 0 } = {}) => session.send(payload, nowMs),
  };
  const prediction = new Prediction<number>(source, (from, held = 0) => ({
    ...from,
    x: from.x + SPEED * held,
  }));
  const [up, down] = [new Line(), new Line()];
  const server = new Server();
  const shown = new Map<number, number>();
  down.send(encode(WELCOME), 0);
  for (let nowMs = 0; nowMs <= 6000; nowMs += FRAME_MS) {
    for (const bytes of up.arrived(nowMs)) server.receive(bytes, nowMs);
    if (nowMs % 50 === 0) down.send(encode(server.step(nowMs, pushes[nowMs] ?? 0)), nowMs);
    for (const bytes of down.arrived(nowMs)) session.receive(bytes, nowMs);
    shown.set(nowMs, prediction.position(nowMs)?.x ?? 0);
    const key = keys[nowMs];
    if (key !== undefined) assert.ok(prediction.send(key, Uint8Array.of(key), { nowMs }));
    for (let bytes; (bytes = session.poll(nowMs));) up.send(bytes, nowMs);
  }
  const at = (nowMs: number) => shown.get(nowMs) ?? NaN;
  const strides = (fromMs: number, toMs: number) =>
    Array.from(
      { length: (toMs - fromMs) / FRAME_MS },
      (_, n) => at(fromMs + (n + 1) * FRAME_MS) - at(fromMs + n * FRAME_MS),
    );
  return { at, strides, truth: server.x };
}

/** One direction of a connection: late, uneven and in order. */
class Line {
  readonly #queue: { bytes: Uint8Array; dueMs: number }[] = [];
  #count = 0;

  send(bytes: Uint8Array, nowMs: number): void {
    this.#queue.push({ bytes, dueMs: nowMs + 60 + ((this.#count++ * 17) % 31) });
  }

  arrived(nowMs: number): Uint8Array[] {
    const late = this.#queue.findIndex(({ dueMs }) => dueMs > nowMs);
    return this.#queue.splice(0, late < 0 ? Infinity : late).map(({ bytes }) => bytes);
  }
}

class Server {
  x = 0;
  #tick = 0;
  #held = 0;
  #applied = 0n;
  #inputs: ReturnType<typeof decode>["inputs"] = [];
  #ping: { ping: number; atMs: number } | undefined;

  receive(bytes: Uint8Array, atMs: number): void {
    const { inputs, ping } = decode(bytes);
    this.#inputs.push(...inputs);
    if (ping) this.#ping = { ping, atMs };
  }

  step(nowMs: number, push: number): Message {
    const tick = ++this.#tick;
    for (let next; (next = this.#inputs[0]) && next.tick <= tick; this.#inputs.shift()) {
      [this.#held, this.#applied] = [new Int8Array(next.payload)[0] ?? 0, next.seq];
    }
    const moved = SPEED * this.#held + push;
    this.x += moved;
    const pong = this.#ping && {
      ping: this.#ping.ping,
      heldMicros: 1000 * (nowMs - this.#ping.atMs),
    };
    this.#ping = undefined;
    const records = tick === 1 ? enter(1, 0) : correct(1, moved);
    return { ...update(tick, records, { applied: this.#applied, committed: this.#applied }), pong };
  }
}

test("a key shows in the next frame, a walk is even, and a stop does not overshoot", () => {
  for (let pressMs = 1000; pressMs < 1050; pressMs += FRAME_MS) {
    const { at, strides, truth } = play({ [pressMs]: 1, [pressMs + 3020]: 0 });
    assert.equal(at(pressMs), 0);
    assert.ok(at(pressMs + FRAME_MS) > 0);
    const even = (SPEED * FRAME_MS) / 50;
    assert.ok(strides(1500, 4000).every((stride) => Math.abs(stride - even) < even / 2));
    assert.ok(strides(0, 6000).every((stride) => stride >= 0));
    assert.ok(truth >= 59 * SPEED && Math.abs(at(6000) - truth) < 0.01);
  }
});

test("what the server did differently is taken over in a glide", () => {
  const { at, strides, truth } = play({ 1000: 1, 1500: -1, 1700: 0 }, { 3000: 300 });
  assert.ok(Math.abs(at(6000) - at(3000) - 300) < 0.01 && Math.abs(at(6000) - truth) < 0.01);
  assert.ok(strides(3000, 6000).every((stride) => stride < 100));
});
