/** Chromium, and what the tests of all pages do in it. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { until } from "../harness/web/cast.js";
import { recordLabels } from "./layout.js";

export const DESKTOP = { viewport: { width: 900, height: 560 } };
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
const pageErrors: Error[] = [];

export function step(name: string): void {
  console.log(name);
}

/** As somebody else, who has a storage of their own. `prepare` runs in the page, before its script. */
export async function open(
  url: string,
  device: BrowserContextOptions = DESKTOP,
  prepare?: () => void,
): Promise<Page> {
  const context = await browser.newContext(device);
  context.setDefaultTimeout(100_000);
  context.on("weberror", (error) => pageErrors.push(error.error()));
  await context.addInitScript(recordLabels);
  if (prepare) await context.addInitScript(prepare);
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** Fails if any page has thrown. */
export async function closeBrowser(): Promise<void> {
  assert.deepEqual(pageErrors, []);
  await browser.close();
}

export async function shows(page: Page, selector: string, text: string | RegExp): Promise<void> {
  await page.locator(selector).filter({ hasText: text }).first().waitFor({ state: "attached" });
}

export async function holds(page: Page, field: string, text: string): Promise<void> {
  await until(`${field} to hold ${text}`, async () => (await page.inputValue(field)) === text);
}

export async function enter(page: Page, field: string, text: string): Promise<void> {
  await page.fill(field, text);
  await page.keyboard.press("Enter");
}

/** Holds a key for a moment, by the page's own clock. */
export async function tap(page: Page, code: string): Promise<void> {
  await page.evaluate(async (code) => {
    dispatchEvent(new KeyboardEvent("keydown", { code }));
    await new Promise((resolve) => setTimeout(resolve, 120));
    dispatchEvent(new KeyboardEvent("keyup", { code }));
  }, code);
}

/** Says the lines with no time between them, however slow the machine is. */
export async function sayAtOnce(page: Page, ...lines: string[]): Promise<void> {
  await page.locator("#say").evaluate((field: HTMLInputElement, lines) => {
    for (const line of lines) {
      field.value = line;
      field.form?.requestSubmit();
    }
  }, lines);
}
