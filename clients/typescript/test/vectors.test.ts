import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { toBinary } from "@bufbuild/protobuf";
import { InputSchema } from "../src/generated/gamegrid/client/v1/client_pb.js";
import { Session } from "../src/session.js";
import { hex } from "../src/records.js";
import { decode, encode, update, WELCOME } from "./messages.js";

interface Vectors {
  streams: { name: string; steps: { message: string; tick: string; entities: unknown[] }[] }[];
  malformed: { name: string; entities: string }[];
  inputs: { payload: string; kind: number; encoded: string }[];
}

const { streams, malformed, inputs } = JSON.parse(
  readFileSync("clients/vectors.json", "utf8"),
) as Vectors;
assert.ok(streams.length > 0 && malformed.length > 0 && inputs.length > 0);

const dense = JSON.parse(readFileSync("clients/dense.json", "utf8")) as {
  streams: Vectors["streams"];
  malformed: { name: string; messages: string[] }[];
};
assert.ok(dense.streams.length > 0 && dense.malformed.length > 0);

const bodies = JSON.parse(readFileSync("clients/bodies.json", "utf8")) as Pick<Vectors, "streams">;
assert.ok(bodies.streams.length > 0);

for (const { name, steps } of [...streams, ...dense.streams, ...bodies.streams]) {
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

for (const { name, messages } of dense.malformed) {
  test(`malformed nudges and patches are refused: ${name}`, () => {
    const session = new Session({ guest: "" });
    const receive = (message: string) => session.receive(Buffer.from(message, "hex"), 0);
    messages.slice(0, -1).forEach(receive);
    assert.throws(() => receive(messages.at(-1) ?? ""));
  });
}

test("inputs are encoded as the vectors say", () => {
  const session = new Session({ guest: "" });
  session.receive(encode(WELCOME), 0);
  for (const { payload, kind } of inputs) session.send(Buffer.from(payload, "hex"), 0, { kind });
  const sent = decode(session.poll(0) ?? new Uint8Array()).inputs;
  assert.deepEqual(
    sent.map((input) => hex(toBinary(InputSchema, input))),
    inputs.map(({ encoded }) => encoded),
  );
});
