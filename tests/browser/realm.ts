/**
 * Guests play realm's page in Chromium, behind a proxy, on a `dev` of this script's own.
 *
 * usage: realm.ts REALM
 */

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { Page } from "playwright-core";
import { WebSocket } from "ws";
import { GameClient } from "../../games/realm/page/src/generated/schema.js";
import { until } from "../harness/web/cast.js";
import { startDev } from "../harness/web/dev.js";
import { closeBrowser, enter, holds, open, PHONE, sayAtOnce, shows, step } from "./browser.js";
import { checkLayout, draws } from "./layout.js";
import { listen, startProxy } from "./proxy.js";

const [program = ""] = process.argv.slice(2);
/** Heroes start walled in on one tile, with a portal to its north-east and a gate to its south-east. */
const FLAGS = ["--assets", "tests/browser/town", "--nodes", "1", "--grace-seconds", "1"];
const AFTER_THE_PURCHASE = "40 gold, 3 potions";
/** On any screen up to 1,280 pixels across its corners. */
const TILE_PIXELS = 40;
const PANELS = ["#hero", "#chat", "#shop", "#actions"];
const LONG_LINE = "Hear me, <b>all</b> of you! ".repeat(4).trim();

let dev = await startDev(program, ...FLAGS);
const url = await startProxy(() => dev.port);
const [ada, bob] = await Promise.all([open(url, PHONE), open(url)]);

step("a hero buys a potion, and has it after a reload");
await ada.tap("#buy-potion");
await shows(ada, "#goods", AFTER_THE_PURCHASE);
await ada.reload();
await shows(ada, "#goods", AFTER_THE_PURCHASE);

step("quick lines are all heard, and a refused one comes back");
await Promise.all([enter(ada, "#name", "Ada"), enter(bob, "#name", "Bob")]);
await sayAtOnce(ada, "one", "two", LONG_LINE);
for (const line of ["one", "two", LONG_LINE]) await shows(bob, "#log li", `Ada: ${line}`);
await ada.selectOption("#channel", "party");
await enter(ada, "#say", "anyone?");
await shows(ada, "#log", "You are in no party.");
await holds(ada, "#say", "anyone?");

step("the roster follows names");
await Promise.all([ada, bob].map((page) => enter(page, "#party", "owls")));
await shows(bob, "#roster", "Ada");
await enter(ada, "#name", "Ada the Bold");
await shows(bob, "#roster", "Ada the Bold");

step("signs say where a portal leads and how long a dungeon lasts");
for (const label of ["Portal to a town", "25 m east", "lasts 2 min"]) await draws(ada, label);

step("a partner is busy, an offer runs out, and no panel covers another");
const cy = new GameClient({ urls: [dev.url], credential: { guest: "Cy" }, WebSocket });
const { id: bobsId } = await until("Cy to see Bob", () =>
  [...cy.entities.values()].find((entity) => {
    const look = cy.parts.look.of(entity);
    return look?.type === "player" && look.name === "Bob";
  }),
);
const gold = (gold: bigint) => ({ gold, potions: 0n, swords: 0n, gems: 0n });
cy.inputs.command.send({ type: "offer", to: bobsId, give: gold(7n), want: gold(2n) });
await shows(bob, "#trade-time", /runs out in \d+ s/);
await pointAt(ada, 0, 0);
await shows(ada, "#offer-obstacle", "is busy with another trade");
await bob.click("#accept");
await shows(bob, "#goods", "55 gold");
await checkLayout(ada, "realm-touch", [...PANELS, "#offer"]);
await ada.fill("#want-gold", "1");
await ada.tap("#offer-send");
await shows(ada, "#trade:visible", "get 1 gold");
await ada.tap("#cancel");
await shows(ada, "#goods", AFTER_THE_PURCHASE);
await ada.locator("#trade").waitFor({ state: "hidden" });

step("her tab freezes, and meanwhile the other goes into a dungeon and through a portal");
const devTools = await ada.context().newCDPSession(ada);
await devTools.send("Debugger.enable");
await devTools.send("Debugger.pause");
await checkLayout(bob, "realm-mouse", PANELS);
await cy.logout();
await enter(bob, "#say", "down I go");
await pointAt(bob, 1, 1);
await shows(bob, "#dungeon", /closes in \d min/);
await draws(bob, "Way out");
assert.equal(await bob.locator("#log li", { hasText: "down I go" }).count(), 1);
await pointAt(bob, 1, 1);
await bob.locator("#shop").waitFor();
await draws(bob, "Shop");
await pointAt(bob, 1, -1);

step("she has the potion after her login has ended, and is told where her party is");
await until("her login to end", async () => (await bob.locator("#roster li").count()) === 1);
await devTools.send("Debugger.resume");
await shows(bob, "#roster", /Ada the Bold\d+ m west/);
await shows(ada, "#roster", /Bob\d+ m east/);
await ada.locator("#notice").waitFor({ state: "hidden" });
await shows(ada, "#goods", AFTER_THE_PURCHASE);
await bob.close();

step("the hero has the potion after a restart");
const shop = createServer();
await dev.stop();
await shows(ada, "#notice:visible", "Reconnecting");
dev = await dev.startAgain(
  ...FLAGS,
  "--max-players",
  "1",
  "--service",
  `shop=${await listen(shop)}`,
);
await ada.locator("#notice").waitFor({ state: "hidden" });
await shows(ada, "#goods", AFTER_THE_PURCHASE);
await holds(ada, "#name", "Ada the Bold");

step("a purchase is pending until the operator's shop has answered");
const asked = once(shop, "request") as Promise<[unknown, ServerResponse]>;
await ada.tap("#buy-potion");
await shows(ada, "#order", "Waiting for your potion");
const refuse = (answer: ServerResponse) => answer.writeHead(402).end();
shop.on("request", (_, answer) => refuse(answer));
const [, answer] = await asked;
if (!answer.headersSent) refuse(answer);
await shows(ada, "#log", "Your gold is back.");
await shows(ada, "#goods", AFTER_THE_PURCHASE);

step("a second tab takes the hero over, and the first queues as somebody new");
const second = await ada.context().newPage();
await second.goto(url);
await shows(second, "#goods", AFTER_THE_PURCHASE);
await ada.tap("#other");
await shows(ada, "#notice:visible", "You are next.");
assert.ok(await second.isHidden("#notice"));

step("a ban shows its reason and its end, and frees the place");
const saved = await second.evaluate(() => Object.keys(localStorage).join());
await dev.admin("ban", /party of ([^,]+)/.exec(saved)?.[1] ?? "", "<b>hoarding</b>", "--for", "7d");
await shows(second, "#notice:visible", /Banned until .*<b>hoarding<\/b>/s);
await shows(ada, "#goods", "50 gold, 2 potions");

await closeBrowser();
await dev.stop();

/** At the figure that is this many tiles from the hero. */
async function pointAt(page: Page, east: number, south: number): Promise<void> {
  const { width, height } = page.viewportSize() ?? PHONE.viewport;
  const [x, y] = [width / 2 + east * TILE_PIXELS, height / 2 + (south - 0.15) * TILE_PIXELS];
  await (page === ada ? page.touchscreen.tap(x, y) : page.mouse.click(x, y));
}
