import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Session } from "../src/session.js";
import { hex } from "../src/view.js";
import { encode, update, WELCOME } from "./messages.js";

interface Vectors {
  streams: { name: string; steps: { message: string; tick: string; entities: unknown[] }[] }[];
  malformed: { name: string; entities: string }[];
}

const { streams, malformed } = JSON.parse(readFileSync("clients/vectors.json", "utf8")) as Vectors;
assert.ok(streams.length > 0 && malformed.length > 0);

for (const { name, steps } of streams) {
  test(`the view follows the stream: ${name}`, () => {
    const session = new Session({ guest: "" });
    for (const step of steps) {
      session.receive(Buffer.from(step.message, "hex"), 0);
      const entities = [...session.view.entities.values()].map(
        ({ id, position: { x, y, z }, parts }) => ({
          id,
          position: [x, y, z],
          parts: Object.fromEntries([...parts].map(([number, bytes]) => [number, hex(bytes)])),
        }),
      );
      assert.equal(String(session.view.tick), step.tick);
      assert.deepEqual(
        entities.sort((a, b) => (a.id < b.id ? -1 : 1)),
        step.entities,
      );
    }
  });
}

for (const { name, entities } of malformed) {
  test(`malformed records are refused: ${name}`, () => {
    const session = new Session({ guest: "" });
    session.receive(encode(WELCOME), 0);
    assert.throws(() => session.receive(encode(update(1, [...Buffer.from(entities, "hex")])), 0));
  });
}
