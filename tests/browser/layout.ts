/** Checks that a page can be read on a phone, either way up, and on a desktop. */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";

declare global {
  /** The height in CSS pixels of each text that has been drawn on a canvas. */
  var drawnLabels: Map<string, number>;
}

const SCREENS = [
  { width: 390, height: 844 },
  { width: 844, height: 390 },
  { width: 360, height: 740 },
  { width: 1280, height: 720 },
];
const MIN_TEXT_PIXELS = 11.9;

/** Runs in the page, before its own script. */
export function recordLabels(): void {
  globalThis.drawnLabels = new Map();
  const pens = CanvasRenderingContext2D.prototype;
  pens.fillText = new Proxy(Reflect.get(pens, "fillText"), {
    apply(fillText, pen: CanvasRenderingContext2D, details: Parameters<typeof pens.fillText>) {
      const pixelsPerUnit = (pen.getTransform().d * innerWidth) / pen.canvas.width;
      drawnLabels.set(details[0], Number(/([\d.]+)px/.exec(pen.font)?.[1]) * pixelsPerUnit);
      fillText.apply(pen, details);
    },
  });
}

/** Waits for a frame to come that has this label, or any. */
export async function draws(page: Page, label?: string): Promise<void> {
  await page.evaluate(() => {
    drawnLabels.clear();
  });
  await page.waitForFunction((it) => (it ? drawnLabels.has(it) : drawnLabels.size > 0), label);
}

/**
 * On every screen all of `panels` must be whole and clear of each other, and all text large enough.
 * If the variable SCREENSHOTS names a folder, a picture of each screen goes there.
 */
export async function checkLayout(page: Page, name: string, panels: string[]): Promise<void> {
  const before = page.viewportSize();
  for (const screen of SCREENS) {
    const where = `${name}-${screen.width}x${screen.height}`;
    await page.setViewportSize(screen);
    await page.waitForFunction((width) => innerWidth === width, screen.width);
    await draws(page);
    const { boxes, texts } = await page.evaluate(measure, panels);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${where}.png` });

    for (const [index, a] of boxes.entries()) {
      const isOnScreen =
        a.left >= 0 && a.top >= 0 && a.right <= screen.width && a.bottom <= screen.height;
      assert.ok(a.right > a.left && isOnScreen && !a.overflows, `${where}: ${JSON.stringify(a)}`);
      for (const b of boxes.slice(0, index)) {
        const apart =
          a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
        assert.ok(apart, `${where}: ${a.panel} covers ${b.panel}`);
      }
    }
    const small = texts.filter(([, pixels]) => !(pixels >= MIN_TEXT_PIXELS));
    assert.deepEqual(small, [], `${where}: some text is too small`);
  }
  if (before) await page.setViewportSize(before);
}

/** Runs in the page. */
function measure(panels: string[]) {
  const boxes = panels.map((panel) => {
    const element = document.querySelector(panel);
    if (!element) throw new Error(`the page has no ${panel}`);
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = element;
    const overflows = scrollWidth > clientWidth + 1 || scrollHeight > clientHeight + 1;
    return { panel, left, top, right, bottom, overflows };
  });
  const shown = Array.from(document.querySelectorAll("#hud *")).filter((it) =>
    it.checkVisibility(),
  );
  const written = shown.map(
    (it) => [it.tagName, parseFloat(getComputedStyle(it).fontSize)] as const,
  );
  return { boxes, texts: [...written, ...drawnLabels] };
}
