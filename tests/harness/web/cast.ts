/** Players who enter arena at known places: the number in each key is a tile. */

import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { GameClient } from "../../../games/arena/page/src/generated/schema.js";

/** With `--split-at 3`, and two of these players on each side, the world splits at this x. */
export const BORDER = 16_384;
/** These two stand near the border, off the open street on which the others start. */
export const WEST_BYSTANDER = "west@7997";
export const EAST_BYSTANDER = "east@8002";
/** 640 east of the border. */
export const ADA = "ada@8258";
/** 640 west of it. */
export const BOB = "bob@8253";
/** 128 west of it. */
export const NEAR_WALKER = "walker@8255";
/** 6,016 west of it. */
export const FAR_WALKER = "walker@8232";

const PATIENCE_MS = 100_000;

export function signToken(secret: string, sub: string, validSeconds = 600, alg = "HS256"): string {
  const claims = { sub, exp: Math.floor(Date.now() / 1000) + validSeconds };
  const parts = [{ alg, typ: "JWT" }, claims].map((part) => Buffer.from(JSON.stringify(part)));
  const signed = parts.map((part) => part.toString("base64url")).join(".");
  const signature = createHmac("sha256", secret).update(signed).digest("base64url");
  return `${signed}.${alg === "none" ? "" : signature}`;
}

export async function logIn(url: string, secret: string, key: string): Promise<GameClient> {
  const credential = { token: signToken(secret, key) };
  const client = new GameClient({ urls: [url], credential, WebSocket });
  await until(`${key} to be in the world`, () => client.me);
  return client;
}

/** Asks `probe` until its answer is truthy. */
export async function until<T>(what: string, probe: () => T): Promise<NonNullable<Awaited<T>>> {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    const answer = await probe();
    if (answer) return answer;
    if (performance.now() > deadline) throw new Error(`waited in vain for ${what}`);
    await sleep(50);
  }
}
