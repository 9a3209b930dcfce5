/**
 * Plays the tutorial's page in Chromium. `games/tutorial` starts the world.
 *
 * usage: tutorial.ts PROGRAM GATEWAY_HOST:PORT ADMIN_HOST:PORT
 */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { until } from "../harness/web/cast.js";

const [program = "", gateway = "", address = ""] = process.argv.slice(2);
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
const page = await browser.newPage();
const errors: Error[] = [];
page.on("pageerror", (error) => errors.push(error));
await page.goto(`http://${gateway}/`);

const status = async () => (await page.textContent("p")) ?? "";
const [, key = ""] = await until("a score", async () => /(\S+) has 0 tags/.exec(await status()));

// Alone on the field, it stays "it".
admin("send", key, "it");
await until("the page to say who is it", async () => (await status()).startsWith("You are it!"));
await until("a red player", async () => {
  const pixel = await page.locator("canvas").evaluate((canvas: HTMLCanvasElement) => {
    return [...(canvas.getContext("2d")?.getImageData(200, 200, 1, 1).data ?? [])];
  });
  return pixel.join() === "255,0,0,255";
});

// It may start at an edge, so it walks toward the middle.
const start = hero().pos;
const [dx, dy] = [start.x < 8_000 ? 20 : -20, start.y < 8_000 ? 10 : -10];
await page.click("canvas", { position: { x: 200 + dx, y: 200 + dy } });
const goal = await until("the click to arrive", () => hero().state.goal);
assert.ok(Math.hypot(goal.x - start.x - 10 * dx, goal.y - start.y - 10 * dy) <= 15);
await until("the player to get there", () => {
  const { x, y } = hero().pos;
  return x === goal.x && y === goal.y;
});

assert.deepEqual(errors, []);
await browser.close();

interface Point {
  x: number;
  y: number;
}

function hero(): { pos: Point; state: { goal: Point | null } } {
  return JSON.parse(admin("get", key)) as ReturnType<typeof hero>;
}

function admin(...line: string[]): string {
  return execFileSync(program, ["admin", ...line, "--json", "--admin", address], {
    encoding: "utf8",
  });
}
