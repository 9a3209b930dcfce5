/** The rules of docs/webtransport.md, on a session with no sockets. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { encodeNumbers } from "../src/index.js";
import { Session, type SessionEvent } from "../src/session.js";
import {
  bearing,
  correct,
  type Datagram,
  datagram,
  decode,
  decodeDatagram,
  encode,
  enter,
  entry,
  LIMITS,
  type Message,
  update,
  WELCOME,
} from "./messages.js";
import { move } from "./rig.js";

/** A session that has been moved to WebTransport, and has then had these messages. */
class Moved {
  readonly session = new Session({ guest: "" });
  nowMs = 0;

  constructor(...messages: Message[]) {
    this.stream(WELCOME);
    this.moveAgain();
    for (const message of messages) this.stream(message);
  }

  moveAgain(): void {
    this.stream(move("https://second"));
    assert.equal(this.session.followMove(encode(WELCOME), true), "arrived");
    this.stream(WELCOME);
  }

  /** Both return the events, as text. */
  stream(message: Message): string[] {
    return this.session.receive(encode(message), this.nowMs).map(describe);
  }

  datagram(number: number, tick: number, tracks: number[] = [], rest: Datagram = {}): string[] {
    const bytes = datagram(number, tick, tracks, rest);
    return this.session.receiveDatagram(bytes, this.nowMs).map(describe);
  }

  input(bytes = 1): void {
    this.session.send(new Uint8Array(bytes), this.nowMs);
  }

  /** All that it sends now. */
  poll() {
    const messages = [];
    for (let bytes; (bytes = this.session.poll(this.nowMs));) {
      assert.ok(bytes.length <= LIMITS.maxMessageBytes);
      messages.push(decode(bytes));
    }
    const bytes = this.session.pollDatagram(this.nowMs);
    assert.ok(!bytes || bytes.length <= 1100);
    return { messages, report: bytes && decodeDatagram(bytes) };
  }

  /** The inputs that it sends now: on the stream, and in a datagram if there is one. */
  pollInputs(): [number[], number[] | undefined] {
    const { messages, report } = this.poll();
    const number = ({ seq }: { seq: bigint }) => Number(seq);
    return [messages.flatMap(({ inputs }) => inputs.map(number)), report?.inputs.map(number)];
  }

  entity(n: number) {
    const id = n.toString(16).padStart(2, "0").repeat(16);
    return this.session.view.entities.get(id) ?? assert.fail(`${n} is not in view`);
  }

  x(n: number): number {
    return this.entity(n).position.x;
  }
}

function describe([name, first]: SessionEvent): string {
  if (typeof first === "number") return `${name} ${first}`;
  return typeof first === "object" && "parts" in first
    ? `${name} ${parseInt(first.id.slice(0, 2), 16)}`
    : name;
}

const START = update(10, [...enter(1, 100), ...enter(2, 200, 10)], { applied: 0n, complete: true });

test("a datagram of a higher tick is the next update, and its entries count from each other", () => {
  const moved = new Moved(START);
  assert.deepEqual(moved.datagram(1, 11), ["tick 11"]);
  assert.equal(moved.x(2), 210);

  const aged = [1, 2, 0x9c, ...encodeNumbers([400, 7, 64, 0, 3, 0, 2]), 2, 1, 64];
  const events = moved.datagram(2, 12, [...entry(1, 1, 105, 5), ...aged]);
  assert.deepEqual(events, ["update 1", "update 2", "tick 12"]);
  assert.deepEqual([moved.x(1), moved.entity(2).position], [105, { x: 507, y: 7, z: 3 }]);
  assert.equal(moved.entity(2).turn, 64);

  assert.deepEqual(moved.datagram(3, 12, entry(1, 2, 600)), ["update 2"]);
  const { position, heading } = moved.entity(2);
  assert.deepEqual([position, heading], [{ x: 600, y: 0, z: 0 }, 0]);
  assert.equal(moved.entity(2).positionAt(11.5).x, 405);
});

test("a track that is only said again is no change", () => {
  const moved = new Moved(START);
  assert.deepEqual(moved.datagram(1, 11, [...entry(1, 1, 100), ...entry(1, 2, 110, 10)]), [
    "tick 11",
  ]);
});

test("a doubled or overtaken datagram is ignored, and one that is lost is reckoned over", () => {
  const moved = new Moved(START);
  moved.datagram(3, 13, entry(1, 1, 130), { applied: 2n });
  for (const number of [3, 2])
    assert.deepEqual(moved.datagram(number, 14, entry(1, 1, 120), { applied: 1n }), []);
  assert.deepEqual([moved.x(1), moved.x(2), moved.session.applied], [130, 230, 2]);
  assert.equal(moved.entity(2).positionAt(11.5).x, 215);
  assert.equal(moved.poll().report?.missing, 0b11n);
});

test("before the stream's first update datagrams are no updates, but their tracks count", () => {
  const moved = new Moved();
  moved.input();
  assert.deepEqual(moved.datagram(1, 11, entry(1, 2, 500), { applied: 1n, committed: 1n }), []);
  const { session } = moved;
  assert.deepEqual([session.view.tick, session.applied, session.outbox.committed], [0, 0, 1]);
  assert.deepEqual(moved.stream(START), ["enter 1", "enter 2", "tick 10"]);
  assert.deepEqual(moved.datagram(2, 11), ["tick 11"]);
  assert.equal(moved.x(2), 500);
});

test("`applied` comes from no older tick, and a rollback lowers it", () => {
  const moved = new Moved(START);
  for (let n = 0; n < 5; n++) moved.input();
  const counts = () => [moved.session.applied, moved.session.outbox.committed];
  moved.datagram(1, 9, [], { applied: 4n, committed: 1n });
  assert.deepEqual(counts(), [0, 1]);
  moved.datagram(2, 10, [], { applied: 4n });
  assert.deepEqual(counts(), [4, 1]);
  moved.datagram(3, 11, [], { applied: 2n });
  assert.deepEqual(counts(), [2, 1]);
});

test("`applied` waits for the player's own record, and is not undone by a datagram from before it", () => {
  const moved = new Moved(update(10, enter(1, 100, 0, 0), { applied: 0n }));
  const applied = () => [moved.session.applied, moved.session.appliedTick];
  moved.datagram(1, 12, entry(2, 0, 120), { applied: 2n });
  assert.deepEqual([moved.session.view.tick, applied()], [12, [0, 10]]);
  moved.stream(update(11, correct(0, 110), { applied: 1n }));
  assert.deepEqual([moved.x(1), applied()], [120, [2, 12]]);

  moved.stream(update(14, correct(0, 140), { applied: 4n }));
  moved.datagram(2, 13, entry(2, 0, 130), { applied: 3n });
  assert.deepEqual([moved.entity(1).positionAt(14).x, applied()], [140, [4, 14]]);
});

test("a handle's next entity gets neither the track of the last, nor gives it its own", () => {
  const reuse = update(12, [2, 2, ...enter(3, 900, 0, 2)]);
  const trailing = new Moved(START, reuse);
  assert.deepEqual(trailing.datagram(1, 11, entry(1, 2, 250)), ["tick 11"]);
  assert.equal(trailing.x(3), 900);

  const early = new Moved(START);
  early.datagram(1, 13, entry(2, 2, 910));
  early.datagram(2, 14, entry(2, 2, 920));
  assert.equal(early.x(2), 240);
  assert.deepEqual(early.stream(reuse), ["leave 2", "enter 3"]);
  assert.equal(early.x(3), 920);
});

test("an early track waits through the generations before its own, and one for a free handle is dropped", () => {
  const moved = new Moved(START);
  moved.datagram(1, 15, entry(3, 2, 777));
  moved.stream(update(11, [2, 2, ...enter(3, 300, 0, 2)]));
  assert.equal(moved.x(3), 300);
  moved.stream(update(12, [2, 2]));
  assert.deepEqual(moved.datagram(2, 15, entry(2, 2, 333)), []);
  moved.stream(update(13, enter(4, 400, 0, 2)));
  assert.equal(moved.x(4), 777);
});

test("on the stream a track is whole and raises the generation, and a part does neither", () => {
  const moved = new Moved(START, update(10, bearing(2, 500)));
  moved.stream(update(11, [2, 0x20, 1, 7, 2, 9]));
  assert.equal(moved.entity(2).turn, 500);
  assert.deepEqual(moved.datagram(1, 11, entry(1, 2, 220, 10)), ["update 2", "tick 11"]);
  moved.stream(update(11, bearing(2, 500)));
  moved.stream(update(12, correct(2, 5000, 1)));
  moved.datagram(2, 13, entry(1, 2, 0));
  assert.deepEqual([moved.x(2), moved.entity(2).heading], [5001, 0]);
});

test("generations outlast an upgrade that restarts the view, and start again with a connection", () => {
  const moved = new Moved(START);
  const value = { rules: { tickRate: 20 }, restartsView: true };
  moved.stream({ notices: [{ kind: { case: "upgrade", value } }] });
  assert.deepEqual(moved.datagram(1, 12, [...entry(1, 1, 1), ...entry(2, 2, 554)]), []);
  const again = update(11, [...enter(1, 100), ...enter(2, 200)], { complete: true });
  assert.deepEqual(moved.stream(again), ["update 1", "update 2", "tick 11"]);
  assert.deepEqual([moved.x(1), moved.x(2)], [100, 555]);

  moved.moveAgain();
  moved.stream(again);
  moved.datagram(1, 12, entry(1, 2, 666));
  assert.equal(moved.x(2), 666);
});

for (const order of ["before", "after", "in place of"] as const) {
  test(`a message ${order} the datagram of its tick gives the same picture`, () => {
    const [SHIP, RIDER, BULLET, GONE] = [2, 3, 4, 5];
    const aboard = [...enter(RIDER, 5), ...bearing(RIDER, 0, SHIP), ...enter(GONE, 0)];
    const moved = new Moved(update(10, [...enter(1, 100, 3), ...enter(SHIP, 200, 10), ...aboard]));
    const records = [...correct(SHIP, 9000, 10, true), ...enter(BULLET, 50, 20), GONE, 3];
    const emits = [{ payload: Uint8Array.of(1) }];

    if (order === "after") moved.datagram(1, 11);
    const events = moved.stream({
      update: { tick: 11n, entities: Uint8Array.from(records), emits, layer: 3 },
    });
    assert.deepEqual(events, ["update 2", "enter 4", "leave 5", "emit"]);
    const { view } = moved.session;
    assert.deepEqual([moved.x(SHIP), moved.x(BULLET), view.layer], [9000, 50, 3]);
    assert.equal(moved.x(1), 100 + 3 * (view.tick - 10), "the player's place fits the tick");
    if (order === "before") moved.datagram(1, 11);
    moved.datagram(2, 12);

    const picture = (tick: number) => view.at(tick).map((entity) => entity.positionAt(tick).x);
    assert.deepEqual(picture(10.5), [101.5, 200, 205, 0]);
    assert.deepEqual(picture(11.5), [104.5, 9005, order === "in place of" ? 205 : 9010, 60]);
    assert.deepEqual(picture(12), [106, 9010, 9015, 70]);
  });
}

test("only a tick after that of a pause ends it, whichever of the two comes first", () => {
  const pause: Message = { notices: [{ kind: { case: "pause", value: { tick: 11n } } }] };
  const moved = new Moved(START, pause);
  assert.deepEqual(moved.datagram(1, 11), ["tick 11"]);
  assert.deepEqual(moved.datagram(2, 12), ["unpause", "tick 12"]);
  assert.deepEqual([moved.stream(pause), moved.session.paused], [[], false]);
});

test("the NACK has a bit for each of the 64 datagrams before the latest", () => {
  const moved = new Moved(START);
  const read = new Set<number>();
  for (const number of [1, 2, 4, 7, 8, 40, 66, 67, 68, 132, 197, 263, 2 ** 40]) {
    moved.nowMs += 500;
    moved.datagram(number, 10);
    read.add(number);
    let missing = 0n;
    for (let bit = 0; bit < Math.min(64, number - 1); bit++)
      if (!read.has(number - 1 - bit)) missing |= 1n << BigInt(bit);
    const { report } = moved.poll();
    assert.deepEqual([report?.latest, report?.missing], [BigInt(number), missing]);
  }
});

test("a gap is reported three times, and otherwise there is a report every 500 ms", () => {
  const moved = new Moved(START);
  const reported = [];
  for (let number = 1; number <= 30; number++, moved.nowMs += 50) {
    if (number !== 14) moved.datagram(number, 10 + number);
    if (moved.poll().report) reported.push(number);
  }
  assert.deepEqual(reported, [1, 11, 15, 16, 17, 27]);
});

test("the stream gets the bookmark, and datagrams the acknowledgements and the pings", () => {
  const moved = new Moved(START);
  assert.deepEqual(
    moved.poll().messages.map(({ bookmark, ping }) => [!!bookmark, ping]),
    [[true, 0]],
  );
  for (let n = 0; n < 2 * LIMITS.acknowledgeEvery; n++) moved.stream({});
  moved.datagram(1, 11);
  const { messages, report } = moved.poll();
  assert.deepEqual([messages, report?.received, report?.ping], [[], 22n, 1]);
  moved.nowMs = 130;
  moved.datagram(2, 12, [], { pong: { ping: 1, heldMicros: 30_000 } });
  assert.equal(moved.session.clock.roundTripMs, 100);
});

/** Returns the inputs that the session sends in answer to a datagram, which comes `ms` later. */
function answer(moved: Moved, ms: number, number: number, rest: Datagram = {}) {
  moved.nowMs += ms;
  moved.datagram(number, 10, [], rest);
  return moved.pollInputs()[1];
}

test("an input is in every datagram until it is acknowledged, and after a gap is repeated after 15 ms", () => {
  const moved = new Moved(START);
  for (const number of [1, 3, 4, 5]) answer(moved, 0, number);
  moved.input();
  assert.deepEqual(moved.pollInputs(), [[], [1]]);
  moved.input();
  moved.input();
  assert.deepEqual(moved.pollInputs(), [[], [1, 2, 3]]);
  assert.equal(answer(moved, 14, 6), undefined);
  assert.deepEqual(answer(moved, 1, 7, { lastInput: 1n }), [2, 3]);
  assert.deepEqual(answer(moved, 15, 8, { lastInput: 1n, committed: 2n }), [3]);
  assert.equal(answer(moved, 15, 9, { lastInput: 3n }), undefined);

  moved.moveAgain();
  assert.deepEqual(moved.pollInputs(), [[], [3]]);
});

test("without a gap inputs are repeated only for ten seconds after one was overdue", () => {
  const moved = new Moved(START);
  moved.session.clock.noteRoundTrip(100);
  let [number, lastInput] = [0, 0n];
  /** Sends an input, and says which of the datagrams before its acknowledgement bring a repeat. */
  const repeats = (...pausesMs: number[]) => {
    moved.input();
    moved.poll();
    const all = pausesMs.map((ms) => answer(moved, ms, ++number, { lastInput }) !== undefined);
    answer(moved, 0, ++number, { lastInput: ++lastInput });
    return all;
  };
  assert.deepEqual(repeats(50, 50, 39), [false, false, false]);
  assert.deepEqual(repeats(50, 50, 40, 50), [false, false, true, true]);
  assert.deepEqual(repeats(50, 50), [true, true]);
  moved.nowMs += 9_800;
  assert.deepEqual(repeats(50, 50), [true, false]);
});

test("inputs that do not fit go on the stream, and later ones follow until the first has arrived", () => {
  const moved = new Moved(START);
  moved.input(600);
  assert.deepEqual(moved.pollInputs(), [[], [1]]);
  moved.input(600);
  assert.deepEqual(moved.pollInputs(), [[1, 2], undefined]);
  moved.input();
  assert.deepEqual(moved.pollInputs(), [[3], undefined]);

  moved.datagram(1, 10, [], { lastInput: 1n });
  moved.input(900);
  assert.deepEqual(moved.pollInputs(), [[], [4]]);
  for (let n = 0; n < 40; n++) moved.input(1020);
  assert.deepEqual(
    moved.pollInputs()[0],
    Array.from({ length: 41 }, (_, n) => 4 + n),
  );
  moved.input();
  assert.deepEqual(moved.pollInputs(), [[], [45]]);
});

test("a logout takes the inputs that are not acknowledged along on the stream", () => {
  const moved = new Moved(START);
  for (let n = 0; n < 3; n++) moved.input();
  moved.poll();
  moved.datagram(1, 10, [], { lastInput: 1n });
  moved.session.leaving = true;
  const sent = moved
    .poll()
    .messages.map(({ inputs, logout }) => [inputs.map(({ seq }) => seq), logout]);
  assert.deepEqual(sent, [[[2n, 3n], true]]);
});

test("a malformed datagram is refused, and changes no entity", () => {
  const moved = new Moved(START);
  assert.throws(() => moved.session.receiveDatagram(Uint8Array.of(0x32, 9), 0));
  const cases: [RegExp, number[]][] = [
    [/too early/, [1]],
    [/too early/, entry(1, 2, 5).slice(0, -1)],
    [/too early/, [1, 2, 0x90, 0, 9, 1]],
    [/32 bits/, [0xff, 0xff, 0xff, 0xff, 0x7f, 2, 0x10, 0]],
    [/handle 65536/, [1, 0x80, 0x80, 4, 0x10, 0]],
    [/more than a track/, [1, ...enter(3, 0)]],
    [/more than a track/, [1, 2, 2]],
    [/more than a track/, [1, 2, 0x30, 0, 0]],
    [/more than a track/, [1, ...correct(2, 0, 0, true)]],
    [/carrier/, [1, ...bearing(2, 0, 1)]],
    [/carrier/, [1, 2, 0x90, 0, 2, 3, 0]],
  ];
  for (const [index, [complaint, tracks]] of cases.entries())
    assert.throws(() => moved.datagram(1 + index, 11, [...entry(1, 1, 999), ...tracks]), complaint);
  moved.datagram(100, 11);
  assert.deepEqual([moved.x(1), moved.x(2)], [100, 210]);
});
