/** Colours and brushes that all the drawing shares. */

import type { Prize } from "../generated/schema.js";

export type Canvas = CanvasRenderingContext2D;

export const TURN = 2 * Math.PI;
export const PRIZE_HUES: Record<Prize, number> = { Medkit: 145, Gem: 45, Overdrive: 300 };

const GLOW_PIXELS = 96;
const glows = new Map<number, HTMLCanvasElement>();

export function color(hue: number, lightness = 62, alpha = 1, saturation = 95): string {
  return `hsl(${hue} ${saturation}% ${lightness}% / ${alpha})`;
}

export function contextOf(canvas: HTMLCanvasElement): Canvas {
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser has no 2D canvas");
  return context;
}

export function circle(canvas: Canvas, x: number, y: number, radius: number): void {
  canvas.beginPath();
  canvas.arc(x, y, radius, 0, TURN);
}

/** Adds light. A sprite is far cheaper than `shadowBlur` in a crowd. */
export function glow(
  canvas: Canvas,
  x: number,
  y: number,
  radius: number,
  hue: number,
  alpha: number,
): void {
  const before = canvas.globalAlpha;
  canvas.globalCompositeOperation = "lighter";
  canvas.globalAlpha = before * alpha;
  canvas.drawImage(glowSprite(hue), x - radius, y - radius, 2 * radius, 2 * radius);
  canvas.globalAlpha = before;
  canvas.globalCompositeOperation = "source-over";
}

function glowSprite(hue: number): HTMLCanvasElement {
  let sprite = glows.get(hue);
  if (!sprite) {
    sprite = document.createElement("canvas");
    sprite.width = sprite.height = GLOW_PIXELS;
    const canvas = contextOf(sprite);
    const half = GLOW_PIXELS / 2;
    const light = canvas.createRadialGradient(half, half, 0, half, half, half);
    light.addColorStop(0, color(hue, 62, 1));
    light.addColorStop(0.35, color(hue, 55, 0.35));
    light.addColorStop(1, color(hue, 50, 0));
    canvas.fillStyle = light;
    canvas.fillRect(0, 0, GLOW_PIXELS, GLOW_PIXELS);
    glows.set(hue, sprite);
  }
  return sprite;
}
