/** Sparks and shock waves. They live only in the page. */

import type { Point } from "../map.js";
import { type Canvas, circle, color, glow, TURN } from "./paint.js";

/** Effects beyond this many are not shown. */
const MAX_EFFECTS = 600;

interface Effect extends Point {
  readonly hue: number;
  readonly bornMs: number;
  readonly lifeMs: number;
  readonly reach: number;
  /** A spark flies this way. A wave has none. */
  readonly angle?: number;
}

export class Effects {
  #effects: Effect[] = [];

  sparks(at: Point, hue: number, count: number, reach: number): void {
    for (let spark = 0; spark < count; spark++) {
      const vigor = 0.35 + 0.65 * Math.random();
      this.#add(at, {
        hue,
        lifeMs: 200 + 1.3 * reach * vigor,
        reach: reach * vigor,
        angle: Math.random() * TURN,
      });
    }
  }

  wave(at: Point, hue: number, reach: number): void {
    this.#add(at, { hue, lifeMs: 200 + reach, reach });
  }

  draw(canvas: Canvas, nowMs: number): void {
    this.#effects = this.#effects.filter(({ bornMs, lifeMs }) => nowMs < bornMs + lifeMs);
    for (const { x, y, hue, bornMs, lifeMs, reach, angle } of this.#effects) {
      const left = Math.min(1, 1 - (nowMs - bornMs) / lifeMs);
      const distance = reach * (1 - left ** 3);
      canvas.strokeStyle = color(hue, 60 + 30 * left, left);
      if (angle === undefined) {
        glow(canvas, x, y, 1.3 * reach, hue, left * left);
        canvas.lineWidth = 2 + 16 * left;
        circle(canvas, x, y, distance);
      } else {
        const tail = Math.max(0, distance - 60 * left);
        canvas.lineWidth = 3 + 6 * left;
        canvas.beginPath();
        canvas.moveTo(x + Math.cos(angle) * tail, y + Math.sin(angle) * tail);
        canvas.lineTo(x + Math.cos(angle) * distance, y + Math.sin(angle) * distance);
      }
      canvas.stroke();
    }
  }

  #add({ x, y }: Point, effect: Omit<Effect, "x" | "y" | "bornMs">): void {
    if (this.#effects.length < MAX_EFFECTS)
      this.#effects.push({ x, y, bornMs: performance.now(), ...effect });
  }
}
