/**
 * A guest plays arena's page by touch, behind a proxy, on a `dev` of this script's own.
 *
 * usage: arena-phone.ts ARENA
 */

import assert from "node:assert/strict";
import { logIn, until } from "../harness/web/cast.js";
import { SECRET, startDev } from "../harness/web/dev.js";
import { closeBrowser, enter, holds, open, PHONE, sayAtOnce, shows, step } from "./browser.js";
import { checkLayout } from "./layout.js";
import { startProxy } from "./proxy.js";

const [program = ""] = process.argv.slice(2);
const PANELS = ["#identity", "#ranking", "#vitals", "#chat", "#radar"];
const LINES = [
  "one",
  "two",
  "a line that is far too long for one row of a bubble on a phone's screen",
];

const dev = await startDev(program, "--nodes", "1");
const url = await startProxy(() => dev.port);
const ada = await open(url, PHONE);
const devTools = await ada.context().newCDPSession(ada);

step("a newcomer is told that nobody else plays");
await shows(ada, "#toast", "Nobody else is in the arena.");
await enter(ada, "#name", "Ada");

step("she finds a player although nobody has died, and what she said before shows once");
const bob = await logInOutOfHerSight();
const her = () => [...bob.entities.values()].find((it) => bob.parts.name.of(it) === "Ada");
await sayAtOnce(ada, ...LINES);
for (const line of LINES) await shows(ada, "#lines li", `Ada${line}`);
await until("the search to end", async () => {
  await ada.locator("#seek").dispatchEvent("click");
  return her();
});
await shows(ada, "#stats", "1 in view");
assert.ok((await ada.locator("#lines li", { hasText: "Adaone" }).count()) <= 1);

step("one thumb walks while the other fires");
const start = await until("her to be in view", () => her()?.position);
const target = bob.me?.position ?? start;
const [dx, dy] = [Math.sign(target.x - start.x), Math.sign(target.y - start.y)];
let shots = 0;
bob.parts.shot.onChange(({ value }) => {
  if (value && Math.sign(value.velocity[0]) === dx && Math.sign(value.velocity[1]) === dy) shots++;
});
const thumbs = (reach: number) =>
  [90, 300].map((x, id) => ({ id, x: x + reach * dx, y: 700 + reach * dy }));
await devTools.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: thumbs(0) });
await devTools.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: thumbs(40) });
let hasWalked = false;
await until("a walk and a shot toward Bob", () => {
  const { x, y } = her()?.position ?? start;
  hasWalked ||= (x - start.x) * dx + (y - start.y) * dy > 0;
  return hasWalked && shots > 0;
});
await devTools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });

step("no panel covers another");
await sayAtOnce(ada, ...LINES);
await checkLayout(ada, "arena-touch", [...PANELS, "#walk-stick", "#aim-stick"]);

step("she is the same player after a reload");
await ada.reload();
await holds(ada, "#name", "Ada");
await ada.close();

step("the panels fit without touch, too");
const cy = await open(url);
await shows(cy, "#stats", /[12] in view/);
await checkLayout(cy, "arena-mouse", [...PANELS, "#hints"]);

await Promise.all([closeBrowser(), bob.logout()]);
await dev.stop();

/** A guest starts anywhere, but cannot see both of two far corners. */
async function logInOutOfHerSight() {
  const first = await logIn(dev.url, SECRET, "bob@0");
  if (![...first.entities.values()].some((it) => first.parts.name.of(it) === "Ada")) return first;
  await first.logout();
  return logIn(dev.url, SECRET, "bob@16383");
}
