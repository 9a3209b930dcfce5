/** The main canvas: the camera, and the order of the layers. */

import { Lettering } from "../../../../shared/page/src/lettering.js";
import type { Point } from "../map.js";
import type { Scene } from "../scene.js";
import { drawBullet, drawLabels, drawPickup, drawPlayer } from "./actors.js";
import { Effects } from "./effects.js";
import { type Canvas, circle, color, contextOf } from "./paint.js";
import { drawFloor, drawWalls, type Viewport } from "./terrain.js";

/** The corners of the screen are this far away, just inside the game's view radius. */
const CORNER_DISTANCE = 2100;
const JOLT_MS = 280;
const MAX_PIXEL_RATIO = 2;
const MIN_PIXEL_RATIO = 0.6;
/** With fewer pixels than a phone has in CSS, its labels would blur. */
const MIN_PIXELS = 390 * 844;
const SLOW_FRAME_MS = 40;
/** After this many more slow frames than fast ones, the picture gets fewer pixels. */
const SLOW_FRAMES = 15;

export class Stage {
  readonly effects = new Effects();
  readonly #canvas: Canvas;
  readonly #calm = matchMedia("(prefers-reduced-motion: reduce)");
  #joltedMs = -Infinity;
  #pixelRatio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
  #drawnMs = 0;
  #slowFrames = 0;

  constructor(element: HTMLCanvasElement) {
    this.#canvas = contextOf(element);
  }

  /** Shakes and reddens the picture for a moment. */
  jolt(): void {
    this.#joltedMs = performance.now();
  }

  /** Draws the ground alone, while there is no player. */
  drawEmpty(centre: Point): void {
    const view = this.#look(centre);
    drawFloor(this.#canvas, view);
    drawWalls(this.#canvas, view);
  }

  /** `pointer` is in CSS pixels from the middle of the screen. */
  draw({ me, others, bullets, pickups }: Scene, pointer: Point, nowMs: number): void {
    const canvas = this.#canvas;
    this.#keepUp(nowMs);
    const jolt = Math.max(0, 1 - (nowMs - this.#joltedMs) / JOLT_MS);
    const shake = this.#calm.matches ? 0 : 22 * jolt;
    const view = this.#look({
      x: me.x + shake * Math.sin(nowMs / 11),
      y: me.y + shake * Math.cos(nowMs / 17),
    });
    drawFloor(canvas, view);
    for (const pickup of pickups) drawPickup(canvas, pickup, nowMs);
    drawWalls(canvas, view);
    for (const bullet of bullets) drawBullet(canvas, bullet);
    for (const player of others) drawPlayer(canvas, player, false, nowMs);
    drawPlayer(canvas, me, true, nowMs);
    this.effects.draw(canvas, nowMs);
    const lettering = new Lettering(canvas, (2 * view.halfWidth) / innerWidth);
    for (const player of others) drawLabels(canvas, lettering, player, false);
    drawLabels(canvas, lettering, me, true);

    canvas.resetTransform();
    const { width, height } = canvas.canvas;
    if (jolt > 0) {
      canvas.fillStyle = color(350, 55, 0.11 * jolt);
      canvas.fillRect(0, 0, width, height);
    }
    canvas.translate(width / 2, height / 2);
    canvas.scale(width / innerWidth, width / innerWidth);
    this.#drawSight(pointer);
  }

  /** Slow drawing holds up the page's messages too, so without a graphics card it adds lag. */
  #keepUp(nowMs: number): void {
    const slow = nowMs - this.#drawnMs > SLOW_FRAME_MS;
    this.#drawnMs = nowMs;
    this.#slowFrames = Math.max(0, this.#slowFrames + (slow ? 1 : -1));
    if (this.#slowFrames < SLOW_FRAMES) return;
    this.#slowFrames = 0;
    const least = Math.max(MIN_PIXEL_RATIO, Math.sqrt(MIN_PIXELS / (innerWidth * innerHeight)));
    this.#pixelRatio = Math.min(this.#pixelRatio, Math.max(least, 0.75 * this.#pixelRatio));
  }

  #look(centre: Point): Viewport {
    const element = this.#canvas.canvas;
    const pixels = (length: number) => Math.max(1, Math.round(length * this.#pixelRatio));
    const [width, height] = [pixels(innerWidth), pixels(innerHeight)];
    if (element.width !== width || element.height !== height)
      Object.assign(element, { width, height });
    const scale = Math.hypot(width, height) / 2 / CORNER_DISTANCE;
    this.#canvas.setTransform(
      scale,
      0,
      0,
      scale,
      width / 2 - centre.x * scale,
      height / 2 - centre.y * scale,
    );
    return { centre, halfWidth: width / 2 / scale, halfHeight: height / 2 / scale };
  }

  #drawSight({ x, y }: Point): void {
    const canvas = this.#canvas;
    canvas.strokeStyle = canvas.fillStyle = "rgb(255 255 255 / 0.9)";
    canvas.lineWidth = 1.5;
    circle(canvas, x, y, 10);
    for (const [dx, dy] of [
      [1, 0],
      [0, 1],
      [-1, 0],
      [0, -1],
    ] as const) {
      canvas.moveTo(x + 7 * dx, y + 7 * dy);
      canvas.lineTo(x + 15 * dx, y + 15 * dy);
    }
    canvas.stroke();
    canvas.fillRect(x - 1, y - 1, 2, 2);
  }
}
