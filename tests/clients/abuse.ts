/**
 * Misbehaves toward an `arena dev` of its own while honest bots play. It fails if a bad client is
 * not closed with the right reason or a bot suffers, and prints the bots' rate and the memory.
 *
 * usage: abuse.ts ARENA [BOTS] [ROUNDS]
 */

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { WebSocket } from "ws";
import {
  ClientMessageSchema,
  CloseReason,
  ServerMessageSchema,
} from "../../clients/typescript/src/generated/gamegrid/client/v1/client_pb.js";
import { signToken, until } from "../harness/web/cast.js";
import { SECRET, start, startDev } from "../harness/web/dev.js";

const [program = "target/release/arena", bots = "200", rounds = "6"] = process.argv.slice(2);
/** How many of each kind come at once in a round. */
const COPIES = 5;
/** A round lasts about this long, as the slowest closes wait for a timeout. */
const ROUND_MS = 10_000;
const HUGE = Buffer.alloc(100_000_000);

interface Report {
  connected: number;
  dropped: number;
  inputs_sent: number;
  inputs_committed: number;
  longest_gap_ms: number;
  updates_per_second: number;
}

/** Each does its worst, and returns the reason that it was given. */
const ABUSES: Record<string, [reason: string, abuse: (key: string) => Promise<string>]> = {
  garbage: ["MALFORMED", () => send([Buffer.alloc(64, 0xff)])],
  "a 100 MB message": ["LIMIT", () => send([HUGE])],
  "a flood": ["LIMIT", () => send(Array<Uint8Array>(3000).fill(new Uint8Array()))],
  "an expired token": ["UNAUTHORIZED", (key) => send([hello(signToken(SECRET, key, -60))])],
  "a forged token": ["UNAUTHORIZED", (key) => send([hello(signToken("another", key))])],
  "an unsigned token": ["UNAUTHORIZED", (key) => send([hello(signToken("", key, 60, "none"))])],
  "a stalled handshake": ["HTTP/1.1 408", stallHandshake],
  "no hello": ["TIMEOUT", () => send([])],
  "never reading": ["TIMEOUT", neverRead],
};

const dev = await startDev(program, "--nodes", "1");
const slowestMs = new Map<string, number>();

console.log(
  "| Phase | Updates a second | Longest gap, ms | Server's memory after each round, MB |",
);
console.log("|---|---|---|---|");
await measure("calm", () => sleep(Number(rounds) > 1 ? ROUND_MS : 0));
await measure("under abuse", abuseOnce);
await dev.stop();

console.log("\n| Abuse | Reason | Slowest close, ms |\n|---|---|---|");
for (const [name, [reason]] of Object.entries(ABUSES))
  console.log(`| ${name} | ${reason} | ${Math.round(slowestMs.get(name) ?? NaN)} |`);

async function measure(phase: string, round: () => Promise<void>): Promise<void> {
  const players = start(program, "bots", "--json", "--url", dev.url, "--count", bots);
  await until("the bots", () => players.said.log.includes(`${bots} bots are in`));
  const megabytes = [];
  for (let count = 0; count < Number(rounds); count++) {
    await round();
    const status = readFileSync(`/proc/${dev.pid}/status`, "utf8");
    megabytes.push(Math.round(Number(/VmRSS:\s*(\d+)/.exec(status)?.[1]) / 1000));
  }
  await players.stop();
  const report = JSON.parse(players.said.output) as Report;
  assert.deepEqual([report.connected, report.dropped], [Number(bots), 0]);
  assert.equal(report.inputs_committed, report.inputs_sent);
  const rate = report.updates_per_second.toFixed(1);
  console.log(`| ${phase} | ${rate} | ${report.longest_gap_ms} | ${megabytes.join(", ")} |`);
}

async function abuseOnce(): Promise<void> {
  const attempts = Object.entries(ABUSES).map(async ([name, [reason, abuse]]) => {
    const copies = Array.from({ length: COPIES }, async (_, copy) => {
      const began = performance.now();
      assert.equal(await abuse(`stranger:${copy}`), reason, name);
      slowestMs.set(name, Math.max(slowestMs.get(name) ?? 0, performance.now() - began));
    });
    await Promise.all(copies);
  });
  await Promise.all(attempts);
}

function hello(value: string): Uint8Array {
  const hello = { version: 1, credential: { case: "token", value } } as const;
  return toBinary(ClientMessageSchema, create(ClientMessageSchema, { hello }));
}

async function open(): Promise<[socket: WebSocket, reason: Promise<string>]> {
  // A mask of zeros spares this process a copy of every huge message.
  const socket = new WebSocket(dev.url, { generateMask: (mask) => void mask.fill(0) });
  const reason = new Promise<string>((resolve) => {
    socket.on("error", (error) => {
      resolve(error.message);
    });
    socket.on("close", () => {
      resolve("none");
    });
    socket.on("message", (data: Buffer) => {
      for (const { kind } of fromBinary(ServerMessageSchema, data).notices)
        if (kind.case === "close" && kind.value.message) resolve(CloseReason[kind.value.reason]);
    });
  });
  await once(socket, "open");
  return [socket, reason];
}

async function send(messages: Uint8Array[]): Promise<string> {
  const [socket, reason] = await open();
  for (const message of messages) socket.send(message);
  return reason;
}

async function stallHandshake(): Promise<string> {
  const socket = connect(dev.port, "127.0.0.1");
  socket.write("GET / HTTP/1.1\r\n");
  return (await text(socket)).split(" ", 2).join(" ");
}

/** The reason is read only after the gateway has had its time to give up. */
async function neverRead(key: string): Promise<string> {
  const [socket, reason] = await open();
  socket.pause();
  socket.send(hello(signToken(SECRET, key)));
  await sleep(ROUND_MS + 1000);
  socket.resume();
  return reason;
}
