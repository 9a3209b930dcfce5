/**
 * An operator helps a player of realm from the console, in Chromium.
 *
 * usage: console.ts REALM
 */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { WebSocket } from "ws";
import { GameClient } from "../../games/realm/page/src/generated/schema.js";
import { until } from "../harness/web/cast.js";
import { startDev } from "../harness/web/dev.js";
import { closeBrowser, enter, open, PHONE, shows, step } from "./browser.js";
import { draws } from "./layout.js";

const [program = ""] = process.argv.slice(2);
const NAME = "<i>Ada</i>";
const WIDE = { width: 1360, height: 860 };

const dev = await startDev(program, "--assets", "tests/browser/town", "--nodes", "2");
const [ada, desk] = await Promise.all([
  open(`http://127.0.0.1:${dev.port}/`),
  open(dev.console, { viewport: WIDE }),
]);

step("a player takes a name, and trades a potion away");
await shows(ada, "#goods", "2 potions");
await enter(ada, "#name", NAME);
const cy = new GameClient({ urls: [dev.url], credential: { guest: "Cy" }, WebSocket });
const { id, position } = await until("Cy to see Ada", () =>
  [...cy.entities.values()].find((entity) => {
    const look = cy.parts.look.of(entity);
    return look?.type === "player" && look.name === NAME;
  }),
);
const goods = (gold: bigint, potions: bigint) => ({ gold, potions, swords: 0n, gems: 0n });
cy.inputs.command.send({ type: "offer", to: id, give: goods(1n, 0n), want: goods(0n, 1n) });
await ada.click("#accept");
await shows(ada, "#goods", /51 gold, 1 potion\b/);
await cy.logout();

step("the operator finds her by name, and the tick in which she lost it");
await desk.getByRole("tab", { name: "Players" }).click();
await enter(desk, "#search-text", "ada<");
await shows(desk, "#search-note", /^1 key$/);
await desk.click("#results button");
await shows(desk, "#character-name", NAME);
assert.equal(await desk.locator("#character-name i, #results i").count(), 0);
await shows(desk, "#character-state", '"potions": 1');
await enter(desk, "#past-field", "goods.potions");
const loss = desk.locator("#steps li", { hasText: "goods.potions 2 → 1" });
await loss.filter({ hasText: "accept" }).filter({ hasNotText: "deal" }).waitFor();
await loss.locator("h4 button").click();
await shows(desk, "#moment-state", /"goods": \{\s*"gold": 50,\s*"potions": 1/);
await desk.click("#moment-before");
await shows(desk, "#moment-state", /"goods": \{\s*"gold": 50,\s*"potions": 2/);
await checkScreens(desk, "character");

step("nothing changes until the operator agrees, and then she has it back");
await loss.getByRole("button", { name: "Put back" }).click();
await desk.click("#ask-no");
assert.doesNotMatch(dev.log(), /admin command: put/);
await loss.getByRole("button", { name: "Put back" }).click();
await agree("Changed by tick");
await shows(ada, "#goods", "51 gold, 2 potions");
assert.match(dev.log(), /admin command: put .*via="console"/);

step("an edit that the game cannot read is refused, and a sound one is made");
await act("Edit");
const state = await desk.inputValue("#ask textarea");
await desk.fill("#ask textarea", state.replace('"gold": 51', '"gold": "much"'));
await desk.click("#ask-yes");
await shows(desk, "#ask-error", "goods.gold: invalid type");
await checkScreens(desk, "edit");
await desk.fill("#ask textarea", state.replace('"gold": 51', '"gold": 70'));
await agree("Changed by tick");
await shows(ada, "#goods", "70 gold, 2 potions");

step("a click on the map finds her, and the game answers a command");
await desk.click("#back");
const { tree } = JSON.parse(await dev.admin("status", "--json")) as {
  tree: { rect: { x1: number; y1: number } };
};
const map = (await desk.locator("#map").boundingBox()) ?? assert.fail("no map");
const scale = Math.min(map.width / tree.rect.x1, map.height / tree.rect.y1);
const x = map.x + map.width / 2 + (position.x - tree.rect.x1 / 2) * scale;
await desk.mouse.click(x, map.y + map.height / 2 + (position.y - tree.rect.y1 / 2) * scale);
await shows(desk, "#character-name:visible", NAME);
await act("Send");
await desk.fill("#ask input", "grant 5");
await agree("75 gold");

step("a node is drained, and says so");
await desk.getByRole("tab", { name: "Cluster" }).click();
await desk.locator("#nodes li", { hasText: "1 of 1" }).getByRole("button").click();
await agree("are moving");
await shows(desk, "#nodes span", "drained");
await shows(desk, "#events li", /^\d\d:\d\d:\d\d.*is drained$/);
await draws(desk);
await checkScreens(desk, "cluster");

step("an undeliverable letter is discarded");
await dev.admin("send", "realm/<b>none</b>", "hello");
await desk.getByRole("tab", { name: "Failures" }).click();
await shows(desk, "#failures b", "realm/<b>none</b>");
await checkScreens(desk, "failures");
await desk.getByRole("button", { name: "Discard" }).click();
await agree("deleted");
await shows(desk, "#failures-note", "Nothing has failed");
await desk.getByRole("tab", { name: "Top" }).click();
await shows(desk, "#kinds", "Player");
await checkScreens(desk, "top");

step("she is banned, and erased");
await desk.getByRole("tab", { name: "Players" }).click();
await act("Ban");
await desk.fill("#ask input", "hoarding");
await agree("is banned");
await shows(ada, "#notice:visible", /Banned until .*hoarding/s);
await act("Erase");
await agree("is erased");
await shows(desk, "#search-note", "Nobody has such a name");

await closeBrowser();
await dev.stop();

async function act(name: string): Promise<void> {
  await desk.locator("#actions").getByRole("button", { name, exact: true }).click();
}

async function agree(outcome: string): Promise<void> {
  await desk.click("#ask-yes");
  await desk.locator("#ask").waitFor({ state: "hidden" });
  await shows(desk, "#note", outcome);
}

/** Nothing may stick out sideways. If SCREENSHOTS names a folder, a picture of each size goes there. */
async function checkScreens(page: Page, name: string): Promise<void> {
  for (const size of [PHONE.viewport, WIDE]) {
    await page.setViewportSize(size);
    await draws(page);
    const tooWide = await page.evaluate(() =>
      Array.from(document.querySelectorAll("html, [role=tabpanel], dialog"))
        .filter((it) => it.scrollWidth > it.clientWidth)
        .map((it) => it.id),
    );
    const path = `${process.env.SCREENSHOTS ?? ""}/console-${name}-${size.width}.png`;
    if (process.env.SCREENSHOTS) await page.screenshot({ path, fullPage: true });
    assert.deepEqual(tooWide, [], `${name} at ${size.width}`);
  }
}
