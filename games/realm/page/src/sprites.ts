/** Tiles and figures, drawn around the origin in the world's units. */

import type { Breed, Look } from "./generated/schema.js";
import { BLOCKED, DECORATED, TILE } from "./ground.js";

export type Pen = CanvasRenderingContext2D;

const BREEDS: Record<Breed, { colour: string; size: number }> = {
  wolf: { colour: "#7d8088", size: 28 },
  skeleton: { colour: "#e4dfcf", size: 28 },
  warden: { colour: "#7a4fb0", size: 42 },
  dragon: { colour: "#c23b2e", size: 75 },
};

/** Draws the tile in column `x` and row `y`. */
export function drawTile(pen: Pen, x: number, y: number, flags: number, indoors: boolean): void {
  const noise =
    (Math.imul(Math.imul(x, 73_856_093) ^ Math.imul(y, 19_349_663), 83_492_791) >>> 20) % 5;
  const outdoor =
    flags === DECORATED ? [38, 30, 54] : flags > DECORATED ? [207, 45, 42] : [104, 30, 38];
  const [hue = 0, saturation = 0, light = 0] = indoors
    ? [255, 9, flags & BLOCKED ? 11 : 33]
    : outdoor;
  box(
    pen,
    `hsl(${hue} ${saturation}% ${light + noise * 0.6}%)`,
    x * TILE,
    y * TILE,
    TILE + 3,
    TILE + 3,
  );
  if (flags !== BLOCKED || indoors) return;
  const [left, top] = [(x + 0.5) * TILE, (y + 0.5) * TILE];
  box(pen, "#4a3423", left - 8, top + 15, 16, 33);
  oval(pen, `hsl(135 35% ${19 + noise}%)`, left, top - 8, 46, 41);
  oval(pen, `hsl(125 33% ${26 + noise}%)`, left - 10, top - 18, 26, 21);
}

/** Its deck is 460 by 260, as the game has it. */
export function drawFerry(pen: Pen, heading: number): void {
  pen.rotate(heading);
  oval(pen, "#4a3423", 0, 0, 330, 175);
  box(pen, "#4a3423", -260, -160, 520, 320);
  for (let plank = 0; plank < 7; plank++)
    box(pen, plank % 2 ? "#b58a55" : "#c49a62", -245, plank * 42 - 147, 490, 41);
  oval(pen, "#c8463c", 290, 0, 22, 22);
}

export function drawFigure(pen: Pen, look: Look, id: string, nowMs: number): void {
  oval(pen, "#0003", 0, 28, 34, 12);
  switch (look.type) {
    case "player":
      if (look.riding) pen.translate(0, -36);
      if (look.health === 0) pen.rotate(Math.PI / 2);
      oval(pen, `hsl(${parseInt(id.slice(0, 3), 16) % 360} 60% 52%)`, 0, 4, 23, 28);
      oval(pen, "#f2cfa6", 0, -30, 17, 17);
      box(pen, "#dde3ea", 25, -32, 6, 44);
      break;
    case "monster":
      drawMonster(pen, look.breed, nowMs);
      break;
    case "horse":
      for (const x of [-36, -20, 14, 30]) box(pen, "#5d3a1e", x, 5, 8, 30);
      oval(pen, "#8a562c", 0, 0, 46, 22);
      oval(pen, "#8a562c", 38, -20, 12, 24);
      oval(pen, "#6e4222", 52, -36, 20, 11);
      break;
    case "loot":
      oval(pen, "#f5c542", 0, 10 + 4 * Math.sin(nowMs / 200), 20, 18);
      box(pen, "#8a5a1c", -8, -14, 16, 10);
      break;
    case "shop":
      box(pen, "#7b5632", -60, -35, 120, 70);
      box(pen, "#33241a", -48, -30, 96, 34);
      for (let stripe = 0; stripe < 7; stripe++)
        box(pen, stripe % 2 ? "#f4ead4" : "#c8463c", stripe * 20 - 70, -65, 20, 34);
      break;
    case "portal":
      oval(pen, "#b07cff", 0, -20, 42, 58);
      oval(pen, "#2a1457", 0, -20, 30 + 4 * Math.sin(nowMs / 250), 46);
      break;
    case "gate":
    case "exit":
      box(pen, "#77757d", -52, -65, 104, 100);
      oval(pen, look.type === "gate" ? "#14121a" : "#f7ecb5", 0, -18, 30, 30);
      box(pen, look.type === "gate" ? "#14121a" : "#f7ecb5", -30, -18, 60, 53);
  }
}

/** How far above its position a figure's head ends. */
export function heightOf(look: Look): number {
  if (look.type === "monster") return BREEDS[look.breed].size + 25;
  return look.type === "player" && !look.riding ? 58 : 92;
}

export function box(
  pen: Pen,
  colour: string,
  x: number,
  y: number,
  width: number,
  height: number,
): void {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

function drawMonster(pen: Pen, breed: Breed, nowMs: number): void {
  const { colour, size } = BREEDS[breed];
  for (const side of [-1, 1]) {
    if (breed === "dragon")
      oval(pen, "#7e2219", side * size, -20, size, 35 + 10 * Math.sin(nowMs / 150));
    oval(pen, colour, side * size * 0.6, -size * 0.85, size * 0.25, size * 0.45);
  }
  oval(pen, colour, 0, 0, size, size);
  for (const side of [-1, 1])
    oval(
      pen,
      breed === "skeleton" ? "#222" : "#ffe14a",
      side * size * 0.38,
      -size * 0.2,
      size * 0.17,
      size * 0.14,
    );
  oval(pen, "#0008", 0, size * 0.4, size * 0.35, size * 0.2);
}

function oval(pen: Pen, colour: string, x: number, y: number, width: number, height: number): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, width, height, 0, 0, 2 * Math.PI);
  pen.fill();
}
