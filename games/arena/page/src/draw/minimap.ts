/** The surroundings in small, with the player's place in the whole world in a corner. */

import { SIDE, TILE, tile } from "../map.js";
import type { Scene } from "../scene.js";
import { type Canvas, circle, color, contextOf, PRIZE_HUES } from "./paint.js";
import { eachTile, hueAt } from "./terrain.js";

const RANGE = 16 * TILE;
const WORLD_PIXELS = 72;
const PAD_HUES: Record<string, number> = {
  "+": PRIZE_HUES.Medkit,
  "*": PRIZE_HUES.Gem,
  "!": PRIZE_HUES.Overdrive,
};

export class Minimap {
  readonly #canvas: Canvas;

  constructor(element: HTMLCanvasElement) {
    this.#canvas = contextOf(element);
  }

  draw({ me, others }: Scene, viewRadius: number): void {
    const canvas = this.#canvas;
    const { width } = canvas.canvas;
    const scale = width / 2 / RANGE;
    const hue = hueAt(me);
    canvas.fillStyle = color(hue, 9, 1, 45);
    canvas.fillRect(0, 0, width, width);
    canvas.setTransform(scale, 0, 0, scale, width / 2 - me.x * scale, width / 2 - me.y * scale);
    this.#dot(me.x, me.y, viewRadius, "rgb(255 255 255 / 0.07)");
    eachTile({ centre: me, halfWidth: RANGE, halfHeight: RANGE }, (column, row, x, y) => {
      const kind = tile(column, row);
      const pad = PAD_HUES[kind];
      canvas.fillStyle = pad === undefined ? color(hue, 42, 1, 45) : color(pad, 55, 0.7);
      if (pad !== undefined) canvas.fillRect(x + TILE / 4, y + TILE / 4, TILE / 2, TILE / 2);
      else if (kind === "#") canvas.fillRect(x, y, TILE + 8, TILE + 8);
    });
    for (const { x, y, health } of others) if (health > 0) this.#dot(x, y, 105, color(352, 64));
    this.#dot(me.x, me.y, 150, "#fff");

    canvas.resetTransform();
    const corner = width - WORLD_PIXELS - 8;
    canvas.fillStyle = "#070a14";
    canvas.strokeStyle = "#8fa0c0";
    canvas.lineWidth = 2;
    canvas.fillRect(corner, corner, WORLD_PIXELS, WORLD_PIXELS);
    canvas.strokeRect(corner, corner, WORLD_PIXELS, WORLD_PIXELS);
    this.#dot(
      corner + (WORLD_PIXELS * me.x) / SIDE,
      corner + (WORLD_PIXELS * me.y) / SIDE,
      4,
      "#fff",
    );
  }

  #dot(x: number, y: number, radius: number, style: string): void {
    circle(this.#canvas, x, y, radius);
    this.#canvas.fillStyle = style;
    this.#canvas.fill();
  }
}
