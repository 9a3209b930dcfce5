/** The floor and the walls. Their colour drifts over the world, so that places can be told apart. */

import { type Point, SIDE, TILE, tile } from "../map.js";
import { type Canvas, circle, color } from "./paint.js";

/** The part of the world that is on screen. */
export interface Viewport {
  readonly centre: Point;
  readonly halfWidth: number;
  readonly halfHeight: number;
}

/** How far the top of a wall is drawn above its foot. */
const WALL_HEIGHT = 44;

export function hueAt({ x, y }: Point): number {
  return Math.round(185 + (85 * x + 50 * y) / SIDE);
}

export function drawFloor(canvas: Canvas, view: Viewport): void {
  const hue = hueAt(view.centre);
  const seams = new Path2D();
  const crosses = new Path2D();
  eachTile(view, (column, row, x, y) => {
    const shade = (Math.imul(column * 31 + row * 57 + column * row, 0x9e3779b1) >>> 30) * 0.55;
    canvas.fillStyle = color(hue + 5, 11.5 + shade, 1, 44);
    canvas.fillRect(x, y, TILE + 3, TILE + 3);
    seams.moveTo(x, y + TILE);
    seams.lineTo(x, y);
    seams.lineTo(x + TILE, y);
    if (column % 4 === 0 && row % 4 === 0) {
      crosses.rect(x - 22, y - 2.5, 44, 5);
      crosses.rect(x - 2.5, y - 22, 5, 44);
    }
  });
  canvas.lineWidth = 3;
  canvas.strokeStyle = color(hue, 70, 0.12);
  canvas.stroke(seams);
  canvas.fillStyle = color(hue, 65, 0.4);
  canvas.fill(crosses);

  canvas.lineWidth = 5;
  canvas.strokeStyle = color(hue, 70, 0.22);
  canvas.setLineDash([34, 21]);
  eachTile(view, (column, row, x, y) => {
    if (".#".includes(tile(column, row))) return;
    circle(canvas, x + TILE / 2, y + TILE / 2, 105);
    canvas.stroke();
  });
  canvas.setLineDash([]);
}

export function drawWalls(canvas: Canvas, view: Viewport): void {
  const hue = hueAt(view.centre);
  const [shadows, fronts, tops, insets, edges] = [
    new Path2D(),
    new Path2D(),
    new Path2D(),
    new Path2D(),
    new Path2D(),
  ];
  const edge = (x: number, y: number, dx: number, dy: number) => {
    edges.moveTo(x, y);
    edges.lineTo(x + dx, y + dy);
  };
  eachTile(view, (column, row, x, y) => {
    if (tile(column, row) !== "#") return;
    const isOpen = (dx: number, dy: number) => tile(column + dx, row + dy) !== "#";
    const top = y - WALL_HEIGHT / 2;
    shadows.rect(x + 30, y + 56, TILE, TILE);
    fronts.rect(x, top + WALL_HEIGHT, TILE, TILE);
    tops.rect(x, top, TILE, TILE);
    insets.roundRect(x + 44, top + 44, TILE - 88, TILE - 88, 14);
    if (isOpen(0, -1)) edge(x, top, TILE, 0);
    if (isOpen(0, 1)) edge(x, top + TILE, TILE, 0);
    if (isOpen(-1, 0)) edge(x, top, 0, TILE);
    if (isOpen(1, 0)) edge(x + TILE, top, 0, TILE);
  });
  const fill = (path: Path2D, style: string) => {
    canvas.fillStyle = style;
    canvas.fill(path);
  };
  fill(shadows, "rgb(0 0 0 / 0.35)");
  fill(fronts, color(hue + 5, 18, 1, 55));
  fill(tops, color(hue + 5, 26, 1, 46));
  fill(insets, color(hue + 5, 21, 1, 48));
  canvas.lineCap = "round";
  for (const [width, alpha] of [
    [44, 0.06],
    [20, 0.14],
    [6, 0.95],
  ] as const) {
    canvas.lineWidth = width;
    canvas.strokeStyle = color(hue, 70, alpha);
    canvas.stroke(edges);
  }
}

export function eachTile(
  view: Viewport,
  visit: (column: number, row: number, x: number, y: number) => void,
): void {
  const { centre, halfWidth, halfHeight } = view;
  const first = (middle: number, half: number) => Math.floor((middle - half) / TILE) - 1;
  for (let row = first(centre.y, halfHeight); (row - 1) * TILE < centre.y + halfHeight; row++) {
    for (
      let column = first(centre.x, halfWidth);
      (column - 1) * TILE < centre.x + halfWidth;
      column++
    ) {
      visit(column, row, column * TILE, row * TILE);
    }
  }
}
