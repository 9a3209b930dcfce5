// usage: node xtask/web/run.js tests/clients/zoo.ts earlier|later < MESSAGES
// Prints what generated code reads. engine/schema/tests/schema/languages.rs runs and judges it.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { codec, Socket } from "@gamegrid/client";
import * as earlier from "./generated/earlier.js";
import * as later from "./generated/later.js";

const messages = (await text(process.stdin)).trim().split("\n");
const listeners = new Map<string, (event: { data: unknown }) => void>();

class Recording implements Socket {
  binaryType = "";
  send = () => undefined;
  close = () => undefined;
  addEventListener(type: string, listener: (event: { data: unknown }) => void): void {
    listeners.set(type, listener);
  }
}

// The later types have only more fields, and nothing here names those.
const { GameClient } =
  process.argv[2] === "earlier" ? earlier : (later as unknown as typeof earlier);
const game = new GameClient({ urls: ["unused"], credential: { guest: "" }, WebSocket: Recording });
const lines: string[] = [];

game.on("error", (error) => {
  console.error(error);
  process.exit(1);
});
game.emits.act.on((act) => {
  describe("emit", "", act);
});
game.topics.news.on((news, subtopic) => {
  assert.equal(subtopic, "local");
  describe("news", "", news);
});
game.parts.zoo.onChange(({ value, previous, paths }) => {
  for (const path of paths) lines.push(`changed ${pathText(value, path)} `);
  const isBagNamed = paths.some(([field]) => field === undefined || field === "bag");
  assert.equal(value?.bag !== previous?.bag, isBagNamed, "what has not changed is the same object");
});

await sleep(1);
listeners.get("open")?.({ data: undefined });
for (const message of messages) {
  listeners.get("message")?.({ data: Uint8Array.from(Buffer.from(message, "hex")).buffer });
  const zoo = game.parts.zoo.of(game.me);
  assert.ok(zoo);
  describe("part", "", zoo);
  lines.push(`input  ${hex(game.inputs.echo.encode(zoo))}`, "end");
  for (const wrong of [
    { id: "me" },
    { small: [256, 0, 0, 0] },
    { floats: [1e39, 0] },
    { gear: [] },
  ])
    assert.throws(() => game.inputs.echo.encode({ ...zoo, ...wrong } as earlier.Zoo), RangeError);
}
process.stdout.write(lines.join("\n") + "\n", () => process.exit(0));

function describe(word: string, path: string, value: unknown): void {
  const isVariant = value instanceof Object && "type" in value;
  lines.push(`${word} ${path} ${isVariant ? String(value.type) : scalarText(value)}`);
  if (!(value instanceof Object) || value instanceof Uint8Array) return;
  for (const [key, member] of value instanceof Map ? value : Object.entries(value))
    if (key !== "type") describe(word, `${path}/${keyText(value, key)}`, member);
}

function pathText(owner: unknown, [key, ...rest]: codec.Path): string {
  if (key === undefined) return "";
  const member: unknown =
    owner instanceof Map ? owner.get(key) : (owner as Record<string, unknown>)[String(key)];
  return `/${keyText(owner, key)}${pathText(member, rest)}`;
}

function keyText(owner: unknown, key: unknown): string {
  if (owner instanceof Map) return scalarText(key);
  const name = String(key).toLowerCase();
  return /^item\d$/.test(name) ? String(Number(name.slice(-1)) - 1) : name;
}

function scalarText(value: unknown): string {
  if (typeof value === "string") return hex(Buffer.from(value));
  if (value instanceof Uint8Array) return `x${hex(value)}`;
  if (typeof value === "bigint" || typeof value === "boolean" || value === null)
    return String(value);
  if (typeof value !== "number") return "*";
  if (Number.isSafeInteger(value) && !Object.is(value, -0)) return String(value);
  return `f${hex(new Uint8Array(Float64Array.of(value).buffer).reverse())}`;
}

function hex(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString("hex");
}
