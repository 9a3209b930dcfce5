/**
 * Two players and an operator, in Chromium. `tests/e2e` starts the cluster, with `--split-at 3`,
 * and replaces the gateway when this script asks.
 *
 * usage: arena.ts GATEWAY_HOST:PORT ADMIN_HOST:PORT SECRET
 */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { GameClient } from "../../games/arena/page/src/generated/schema.js";
import {
  ADA,
  BOB,
  BORDER,
  EAST_BYSTANDER,
  logIn,
  signToken,
  until,
  WEST_BYSTANDER,
} from "../harness/web/cast.js";
import { closeBrowser, enter, open, shows, step, tap } from "./browser.js";

const [gateway = "", admin = "", secret = ""] = process.argv.slice(2);
const HTML_NAME = "<img src=x>Ada";
const HTML_LINE = `<img src=x onerror="document.title='run'"><b>hello</b>`;

const [witness, bystander] = await Promise.all([
  logIn(`ws://${gateway}`, secret, WEST_BYSTANDER),
  logIn(`ws://${gateway}`, secret, EAST_BYSTANDER),
]);
const [ada, bob] = await Promise.all([join(ADA, HTML_NAME), join(BOB, "Bob")]);

step("they see each other, and HTML shows as text");
await shows(ada, "#ranks", "Bob");
await shows(bob, "#ranks", HTML_NAME);
await enter(ada, "#say", HTML_LINE);
await shows(bob, "#lines", HTML_NAME + HTML_LINE);
assert.equal(await bob.locator("img, #lines b").count(), 0);

step("they cross the border");
const crossings = (await waitForZones(2, 2)).totals.crossings;
await walk(ada, "KeyA", () => xOf(witness, HTML_NAME) < BORDER);
await waitForZones(3, 1);
await walk(bob, "KeyD", () => xOf(witness, "Bob") >= BORDER);
await waitForZones(2, 2);
await until("two crossings", async () => (await status()).totals.crossings >= crossings + 2);

step("one shoots the other across it");
await ada.keyboard.down("Space");
await until("a kill", async () => (await ada.textContent("#kill-count")) !== "0");
await ada.keyboard.up("Space");
await until("a death", async () => (await bob.textContent("#death-count")) !== "0");
assert.ok(xOf(witness, HTML_NAME) < BORDER && xOf(witness, "Bob") >= BORDER);
await waitForZones(2, 2);

step("kill the gateway");
await Promise.all([ada, bob].map((page) => shows(page, "#notice:visible", "Reconnecting")));
step("start the gateway");
for (const page of [ada, bob]) await page.locator("#notice").waitFor({ state: "hidden" });
await enter(bob, "#say", "still here");
await shows(ada, "#lines", "Bobstill here");
await walk(ada, "KeyD", () => xOf(witness, HTML_NAME) >= BORDER);
await waitForZones(1, 3);
assert.notEqual(await ada.textContent("#kill-count"), "0");

step("the console draws the live world");
const operator = await open(`http://${admin}/`);
await operator.fill("#token", secret);
await operator.keyboard.press("Enter");
await shows(operator, "#state", "running");
await shows(operator, "#players", "4");
await until("two leaves", async () => (await operator.locator("#leaves li").count()) === 2);
const tick = await operator.textContent("#tick");
await until("another tick", async () => (await operator.textContent("#tick")) !== tick);
await until("a map with zones and dots", async () => (await countColors(operator)) > 20);

await Promise.all([closeBrowser(), witness.logout(), bystander.logout()]);

interface Status {
  zones: { players: number; rect: { x0: number } }[];
  totals: { crossings: number };
}

async function join(key: string, name: string): Promise<Page> {
  const page = await open(`http://${gateway}/#token=${signToken(secret, key)}`);
  await page.locator("#ranks .own").waitFor();
  await enter(page, "#name", name);
  await until(`${name} to be named`, () => !Number.isNaN(xOf(witness, name)));
  return page;
}

/** In short steps, as a held key would carry a player out of range on a slow machine. */
async function walk(page: Page, code: string, hasArrived: () => boolean): Promise<void> {
  await until("the walk to end", async () => {
    if (hasArrived()) return true;
    await tap(page, code);
    const seq = witness.inputs.command.send({ type: "Rename", value: "West" })?.seq ?? 0;
    await until("the step to show", () => witness.committed >= seq);
    return false;
  });
}

function xOf(viewer: GameClient, name: string): number {
  const entities = [...viewer.entities.values()];
  return entities.find((entity) => viewer.parts.name.of(entity) === name)?.position.x ?? NaN;
}

async function status(): Promise<Status> {
  const headers = { authorization: `Bearer ${secret}` };
  const response = await fetch(`http://${admin}/console/view.json`, { headers });
  return ((await response.json()) as { status: Status }).status;
}

function waitForZones(west: number, east: number): Promise<Status> {
  return until(`${west} players west of the border and ${east} east of it`, async () => {
    const now = await status();
    const zones = now.zones.map(({ rect, players }) => [rect.x0, players]);
    return zones.join() === [0, west, BORDER, east].join() ? now : undefined;
  });
}

function countColors(page: Page): Promise<number> {
  return page.locator("#map").evaluate((canvas: HTMLCanvasElement) => {
    const image = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(image?.data.buffer ?? new ArrayBuffer(0))).size;
  });
}
