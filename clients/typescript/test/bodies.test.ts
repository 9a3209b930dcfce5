import assert from "node:assert/strict";
import { test } from "node:test";
import { offsetOn, Prediction } from "../src/index.js";
import { Session } from "../src/session.js";
import { bearing, correct, encode, enter, update, WELCOME } from "./messages.js";

const [ME, SHIP] = [1, 2];
const TURN = 500;

/** The player stands 300 ahead of the middle of a ship that sails and turns. */
function voyage() {
  const session = new Session({ guest: "" });
  session.receive(encode(WELCOME), 0);
  const aboard = [...enter(ME, 300), ...bearing(ME, 0, SHIP), ...enter(SHIP, 1000, 40)];
  session.receive(encode(update(1, aboard)), 50);
  const sail = (tick: number, more: number[] = []) => {
    session.receive(
      encode(update(tick, [...bearing(SHIP, TURN * (tick - 1)), ...more])),
      50 * tick,
    );
  };
  const [me, ship] = [...session.view.entities.values()];
  assert.ok(me && ship);
  return { session, sail, me, ship };
}

test("a passenger with no records of its own is drawn on deck, between and beyond updates", () => {
  const { sail, me, ship } = voyage();
  for (let tick = 2; tick <= 30; tick++) {
    sail(tick);
    for (const at of [tick - 1.5, tick, tick + 2.25].filter((at) => at >= 1)) {
      const deck = { position: ship.positionAt(at), heading: ship.headingAt(at) };
      const { x, y } = offsetOn(deck, me.positionAt(at));
      assert.ok(Math.hypot(x - 300, y) < 1, `at ${at} it is at ${x}, ${y}`);
    }
  }
  assert.equal(me.attachment?.carrier, ship);
  assert.ok(me.heading === ship.heading && me.heading > 1.3);
});

test("a walk on a turning deck is predicted on the deck as it is drawn", () => {
  const { session, sail, me, ship } = voyage();
  const source = {
    me,
    get tick() {
      return session.view.tick;
    },
    get applied() {
      return session.applied;
    },
    get appliedTick() {
      return session.appliedTick;
    },
    committed: 0,
    firstInput: 1,
    renderTick: (nowMs = 0) => session.clock.renderTick(nowMs),
    arrivalTick: (nowMs = 0) => session.clock.arrivalTick(nowMs) + 3,
    send: (payload: Uint8Array, { nowMs = 0 } = {}) => session.send(payload, nowMs),
  };
  const prediction = new Prediction<number>(source, (from, _, fresh, carrier) => {
    const [ahead, heading] = [fresh.reduce((sum, step) => sum + step, 0), carrier?.heading ?? 0];
    return {
      ...from,
      x: from.x + ahead * Math.cos(heading),
      y: from.y + ahead * Math.sin(heading),
    };
  });
  const shown: number[] = [];
  for (let tick = 2; tick <= 30; tick++) {
    if (tick === 11) prediction.send(50, Uint8Array.of(50), { nowMs: 545 });
    sail(tick, tick === 25 ? correct(ME, 50) : []);
    if (tick === 25) session.receive(encode(update(25, [], { applied: 1n })), 50 * tick);
    for (let nowMs = 50 * tick; nowMs < 50 * tick + 50; nowMs += 10) {
      const at = source.renderTick(nowMs);
      const deck = { position: ship.positionAt(at), heading: ship.headingAt(at) };
      const { x, y } = offsetOn(deck, prediction.position(nowMs) ?? deck.position);
      assert.ok(Math.abs(y) < 1 && x > 299 && x < 351, `at ${nowMs} ms it is at ${x}, ${y}`);
      shown[tick] = x;
    }
  }
  assert.ok((shown[10] ?? 0) < 301 && (shown[15] ?? 0) > 345, "it walks before the server says so");
});
