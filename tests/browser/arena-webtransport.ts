/**
 * Chromium plays arena over WebTransport, and over WebSocket when UDP is dropped. All UDP goes
 * through a relay. The page's player meets Bob, who is on a WebSocket and has no browser.
 *
 * usage: arena-webtransport.ts ARENA_BINARY
 */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { ADA, BOB, logIn, signToken, until } from "../harness/web/cast.js";
import { SECRET, startDev } from "../harness/web/dev.js";
import { closeBrowser, DESKTOP, enter, open, shows, step, tap } from "./browser.js";
import { Relay } from "./relay.js";

declare global {
  /** The x in the world at which the latest frame has Bob, and the page's own player. */
  var drawnAt: { bob: number; own: number } | undefined;
}

const [program = ""] = process.argv.slice(2);
const STEP_MS = 150;

const relay = new Relay();
const url = `https://${await relay.listen()}`;
const dev = await startDev(program, "--nodes", "1", "--webtransport-url", url);
const [, udpPort] = await until("the UDP port", () => /listens on udp \S+:(\d+)/.exec(dev.log()));
relay.target = Number(udpPort);
const bob = await logIn(dev.url, SECRET, BOB);
bob.inputs.command.send({ type: "Rename", value: "Bob" });
/** Each walk goes back the way of the last, so the two stay in each other's view. */
let isEastward = true;

step("it plays over WebTransport");
let page = await join();
await shows(page, "#stats", "UDP");
await play("webtransport");
assert.ok((await metric("datagrams_total")) > 0);
assert.equal(await metric("webtransport_connections"), 1);

step("it plays on there while packets are lost");
const [nacks, lost] = [await metric("nacks_total"), await metric("lost_datagrams_total")];
relay.dropEvery = 5;
await until("some NACKs", async () => (await metric("nacks_total")) >= nacks + 3);
await play("webtransport");
assert.ok((await metric("lost_datagrams_total")) >= lost + 3);
await enter(page, "#say", "by stream");
await shows(page, "#lines", "by stream");

step("it resumes over WebSocket when UDP is dropped, and loses no input");
relay.dropEvery = 1;
await enter(page, "#name", "Unheard");
await until("the new name", () => bob.parts.name.of(ada()) === "Unheard");
await play("websocket");
assert.equal(await metric("logins_total"), 2);
await leave();

step("it plays over WebSocket when UDP is dropped from the start");
let flows = relay.flows;
page = await join();
await until("the page to try UDP", () => relay.flows > flows);
await play("websocket");
await leave();

step("a browser without WebTransport plays over WebSocket");
[relay.dropEvery, flows] = [Infinity, relay.flows];
page = await join(() => Reflect.deleteProperty(globalThis, "WebTransport"));
await play("websocket");
assert.equal(relay.flows, flows);

await Promise.all([closeBrowser(), bob.logout()]);
await dev.stop();

async function join(prepare?: () => void): Promise<Page> {
  const address = `http://127.0.0.1:${dev.port}/#token=${signToken(SECRET, ADA)}`;
  const joined = await open(address, DESKTOP, prepare);
  await joined.evaluate(recordPlaces);
  await joined.locator("#ranks .own").waitFor();
  await until("Bob to see the page's player", ada);
  return joined;
}

async function leave(): Promise<void> {
  await page.goto("about:blank");
  await until("the page's player to leave", () => !ada());
}

/** Both walk a little, and the page comes to draw both where the world has them. */
async function play(transport: "websocket" | "webtransport"): Promise<void> {
  isEastward = !isEastward;
  const places = () => ({ own: ada()?.position.x ?? NaN, bob: bob.me?.position.x ?? NaN });
  const before = places();
  await until("both to have walked", async () => {
    const hold = (dx: number, nowMs: number) => {
      const value = { walk: [dx, 0], aim: [1, 0], fire: false } as const;
      return bob.inputs.command.send({ type: "Hold", value }, { nowMs })?.seq ?? Infinity;
    };
    hold(isEastward ? 1 : -1, performance.now());
    const stop = hold(0, performance.now() + STEP_MS);
    await tap(page, isEastward ? "KeyD" : "KeyA");
    await until("Bob to stop", () => bob.committed >= stop);
    return places().own !== before.own && places().bob !== before.bob;
  });

  const tolerance = 1 + (bob.welcome?.rules.positionTolerance ?? 0);
  await until("the page to draw both in their places", async () => {
    const [drawn, real] = [await page.evaluate(() => globalThis.drawnAt), places()];
    return (
      drawn && Math.max(Math.abs(drawn.own - real.own), Math.abs(drawn.bob - real.bob)) <= tolerance
    );
  });
  const sessions = Number(transport === "webtransport");
  assert.equal((await page.textContent("#stats"))?.includes("UDP"), sessions > 0);
  await until(
    `the gateway to have ${sessions} WebTransport sessions`,
    async () => (await metric("webtransport_connections")) === sessions,
  );
}

/** The page's player, as Bob sees it. */
function ada() {
  return [...bob.entities.values()].find((it) => it !== bob.me && bob.parts.ship.of(it));
}

async function metric(name: string): Promise<number> {
  const text = await (await fetch(`${dev.console}metrics`)).text();
  const line = new RegExp(`^gamegrid_gateway_${name} (\\S+)$`, "m").exec(text);
  return Number(line?.[1] ?? assert.fail(`there is no metric ${name}`));
}

/** Runs in the page. Names are drawn in the world's units, and the camera is on the player. */
function recordPlaces(): void {
  const pens = CanvasRenderingContext2D.prototype;
  pens.fillText = new Proxy(Reflect.get(pens, "fillText"), {
    apply(fillText, pen: CanvasRenderingContext2D, details: Parameters<typeof pens.fillText>) {
      const { a: scale, e: shift } = pen.getTransform();
      if (details[0] === "Bob")
        globalThis.drawnAt = { bob: details[1], own: (pen.canvas.width / 2 - shift) / scale };
      fillText.apply(pen, details);
    },
  });
}
