import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { type Credential, Session } from "../src/session.js";
import { hex } from "../src/records.js";
import { decode } from "./messages.js";

interface Step {
  at_ms: number;
  do: "open" | "receive" | "input" | "logout" | "wait";
  bytes?: string;
  expect: Record<string, unknown>;
}

const cases = JSON.parse(readFileSync("clients/sessions.json", "utf8")) as (Credential & {
  name: string;
  steps: Step[];
})[];
assert.ok(cases.length > 0);

class Player {
  readonly #session: Session;
  #acknowledged = 0;
  #lostInputs = 0;
  #ended = false;

  constructor(credential: Credential) {
    this.#session = new Session(credential);
  }

  /** Returns what came of the step. */
  take({ at_ms: nowMs, do: action, bytes = "" }: Step): Record<string, unknown> {
    const [session, data] = [this.#session, Buffer.from(bytes, "hex")];
    const hello = action === "open" ? describeHello(session.hello()) : {};
    if (action === "open") this.#acknowledged = 0;
    if (action === "input") session.send(data, nowMs);
    if (action === "logout") session.leaving = true;
    for (const event of action === "receive" ? session.receive(data, nowMs) : []) {
      if (event[0] === "expired") this.#lostInputs += event[1];
      if (event[0] === "farewell") this.#ended = !event[1].retry;
    }
    const sent = [];
    for (let message; (message = session.poll(nowMs));) sent.push(decode(message));
    this.#acknowledged = Math.max(this.#acknowledged, ...sent.map((it) => Number(it.received)));
    return {
      ...hello,
      inputs: sent.flatMap(({ inputs }) => inputs.map((it) => [Number(it.seq), hex(it.payload)])),
      logout: sent.some(({ logout }) => logout),
      acknowledged: this.#acknowledged,
      pending: session.outbox.last - session.outbox.committed,
      lost_inputs: this.#lostInputs,
      ended: this.#ended,
      round_trip_ms: session.clock.roundTripMs,
      render_tick: session.clock.renderTick(nowMs),
      input_tick: Math.floor(session.clock.arrivalTick(nowMs)) + 1,
    };
  }
}

for (const { name, steps, ...credential } of cases) {
  test(`the session goes as its vector says: ${name}`, () => {
    const player = new Player(credential);
    for (const step of steps) {
      const seen = player.take(step);
      for (const [what, wanted] of Object.entries(step.expect)) {
        const complaint = `${what} is ${JSON.stringify(seen[what])} in ${JSON.stringify(step)}`;
        const { min, max } = wanted as { min?: number; max: number };
        if (min === undefined) assert.deepEqual(seen[what], wanted, complaint);
        else assert.ok(min <= Number(seen[what]) && Number(seen[what]) <= max, complaint);
      }
    }
  });
}

function describeHello(bytes: Uint8Array): Record<string, unknown> {
  const { credential, attempt, bookmark } = decode(bytes).hello ?? assert.fail("it is no hello");
  const { tick = 0, index = 0, subscriptions = new Uint8Array() } = bookmark ?? {};
  return {
    token: credential.case === "token" ? credential.value : "",
    guest: credential.case === "guest" ? credential.value.name : "",
    secret: credential.case === "guest" ? credential.value.secret : "",
    resume_token: credential.case === "resumeToken" ? hex(credential.value) : "",
    attempt,
    bookmark: [Number(tick), index, hex(subscriptions)],
  };
}
