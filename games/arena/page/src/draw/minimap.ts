/** The whole world in small. A client knows only of the players in its view. */

import { SIDE, TILE, tile, TILES } from "../map.js";
import type { Scene } from "../scene.js";
import { type Canvas, circle, color, contextOf } from "./paint.js";
import { hueAt } from "./terrain.js";

export class Minimap {
  readonly #canvas: Canvas;
  readonly #ground = document.createElement("canvas");

  constructor(element: HTMLCanvasElement) {
    this.#canvas = contextOf(element);
    this.#ground.width = this.#ground.height = TILES;
    const ground = contextOf(this.#ground);
    for (let row = 0; row < TILES; row++) {
      for (let column = 0; column < TILES; column++) {
        const hue = hueAt({ x: column * TILE, y: row * TILE });
        ground.fillStyle = color(hue, tile(column, row) === "#" ? 30 : 11, 1, 55);
        ground.fillRect(column, row, 1, 1);
      }
    }
  }

  draw({ me, others }: Scene, viewRadius: number): void {
    const canvas = this.#canvas;
    const { width } = canvas.canvas;
    const scale = width / SIDE;
    canvas.drawImage(this.#ground, 0, 0, width, width);
    circle(canvas, me.x * scale, me.y * scale, viewRadius * scale);
    canvas.fillStyle = "rgb(255 255 255 / 0.1)";
    canvas.strokeStyle = "rgb(255 255 255 / 0.5)";
    canvas.lineWidth = 2;
    canvas.fill();
    canvas.stroke();
    canvas.fillStyle = color(350, 65);
    for (const { x, y } of others) canvas.fillRect(x * scale - 2, y * scale - 2, 4, 4);
    circle(canvas, me.x * scale, me.y * scale, 5);
    canvas.fillStyle = "#fff";
    canvas.fill();
  }
}
