/**
 * Walks to and fro in arena through a slow proxy, with the page's prediction, and prints the
 * corrections of each kind of walk.
 *
 * usage: main.ts ARENA [WORLDS]
 */

import { setTimeout as sleep } from "node:timers/promises";
import { Prediction } from "@gamegrid/client";
import type { Controls, GameClient } from "../../games/arena/page/src/generated/schema.js";
import { walk } from "../../games/arena/page/src/map.js";
import * as cast from "../../tests/harness/web/cast.js";
import { SECRET, startDev } from "../../tests/harness/web/dev.js";
import { startProxy } from "./proxy.js";

const [program = "target/release/arena", worlds = "5"] = process.argv.slice(2);
const ROUND_TRIP_MS = 150;
const JITTER_MS = 30;
const FRAME_MS = 16;
const WALK_MS = 6000;
/** A walker turns when it is this far from where it started. */
const STRIDE = 300;

class Tally {
  seconds = 0;
  crossings = 0;
  starts = 0;
  shownInNextFrame = 0;
  /** Frames in which a tick that was already predicted came out elsewhere. */
  corrections = 0;
  largest = 0;
}

class Walker {
  /** Where frames are counted, if anywhere. */
  tally: Tally | undefined;
  readonly #client: GameClient;
  readonly #prediction: Prediction<Controls>;
  readonly #home: number;
  readonly #timer: NodeJS.Timeout;
  #direction = 0;
  #restUntilMs = 0;
  #last: { nowMs: number; tick: number; x: number; shown: number; started: boolean } | undefined;

  constructor(client: GameClient) {
    this.#client = client;
    this.#home = client.me?.position.x ?? NaN;
    this.#prediction = new Prediction(client, (from, held) =>
      held ? { ...from, ...walk(from, held.walk) } : from,
    );
    this.#timer = setInterval(() => {
      this.#frame(performance.now());
    }, FRAME_MS);
  }

  async logout(): Promise<void> {
    clearInterval(this.#timer);
    await this.#client.logout();
  }

  #frame(nowMs: number): void {
    const xAfter = (tick: number) => this.#prediction.positionAfter(tick)?.x ?? NaN;
    const shown = this.#prediction.position(nowMs)?.x ?? NaN;
    const [last, tally] = [this.#last, this.tally];
    if (last && tally) {
      const correction = Math.abs(xAfter(last.tick) - last.x);
      tally.seconds += (nowMs - last.nowMs) / 1000;
      tally.crossings += Number(shown < cast.BORDER !== last.shown < cast.BORDER);
      tally.starts += Number(last.started);
      tally.shownInNextFrame += Number(last.started && (shown - last.shown) * this.#direction > 0);
      tally.corrections += Number(correction !== 0);
      tally.largest = Math.max(tally.largest, correction);
    }
    const started = this.#steer(shown - this.#home, nowMs);
    const tick = Math.floor(this.#client.arrivalTick(nowMs)) + 1;
    this.#last = { nowMs, tick, x: xAfter(tick), shown, started };
  }

  /** Rests at each end of the walk. Returns whether it has just set off. */
  #steer(offset: number, nowMs: number): boolean {
    const setsOff = this.#direction === 0 && nowMs >= this.#restUntilMs;
    if (!setsOff && offset * this.#direction < STRIDE) return false;
    this.#direction = setsOff ? -Math.sign(offset) || 1 : 0;
    this.#restUntilMs = nowMs + 200 + 100 * Math.random();
    const value: Controls = { walk: [this.#direction, 0], aim: [1, 0], fire: false };
    const payload = this.#client.inputs.command.encode({ type: "Hold", value });
    this.#prediction.send(value, payload, { nowMs });
    return setsOff;
  }
}

const tallies = {
  "in a world of one zone": new Tally(),
  "through a split": new Tally(),
  "over a border": new Tally(),
  "far from the border, meanwhile": new Tally(),
};
for (let world = 0; world < Number(worlds); world++) await measureOneWorld();

console.log(
  "| Walk | Seconds | Crossings | Starts shown in the next frame | Corrections | Largest |",
);
console.log("|---|---|---|---|---|---|");
for (const [name, it] of Object.entries(tallies)) {
  const crossings = name.startsWith("in") ? 0 : it.crossings;
  const starts = `${it.shownInNextFrame} of ${it.starts}`;
  const cells = [name, it.seconds.toFixed(0), crossings, starts, it.corrections, it.largest];
  console.log(`| ${cells.join(" | ")} |`);
}

/** A walker starts alone. Then bystanders come, and the world splits under it. */
async function measureOneWorld(): Promise<void> {
  const dev = await startDev(program, "--nodes", "2", "--split-at", "3");
  const proxy = await startProxy(dev.port, ROUND_TRIP_MS, JITTER_MS);
  const enter = async (key: string) => new Walker(await cast.logIn(proxy, SECRET, key));
  const near = await enter(cast.NEAR_WALKER);
  await sleep(2000);

  near.tally = tallies["in a world of one zone"];
  await sleep(WALK_MS);

  near.tally = tallies["through a split"];
  const keys = [cast.WEST_BYSTANDER, cast.EAST_BYSTANDER, cast.ADA];
  const bystanders = await Promise.all(keys.map((key) => cast.logIn(dev.url, SECRET, key)));
  await cast.until("a split at the border", async () => {
    await sleep(500);
    return (await dev.status()).zones[1]?.rect.x0 === cast.BORDER;
  });
  await sleep(1000);

  near.tally = undefined;
  const far = await enter(cast.FAR_WALKER);
  await sleep(2000);
  near.tally = tallies["over a border"];
  far.tally = tallies["far from the border, meanwhile"];
  await sleep(WALK_MS);
  await Promise.all([near, far, ...bystanders].map((each) => each.logout()));
  await dev.stop();
}
