/** Players, bullets and pickups. */

import type { Lettering } from "../../../../shared/page/src/lettering.js";
import type { Prize, Shot } from "../generated/schema.js";
import { BODY, type Point } from "../map.js";
import { FULL_HEALTH, type Player } from "../scene.js";
import { type Canvas, circle, color, glow, PRIZE_HUES, TURN } from "./paint.js";

const HULL = new Path2D(
  "M68 0 L14 30 L-26 58 L-50 46 L-30 16 L-40 0 L-30 -16 L-50 -46 L-26 -58 L14 -30 Z",
);
const COCKPIT = new Path2D("M38 0 L2 15 L-12 0 L2 -15 Z");
const ICONS: Record<Prize, Path2D> = {
  Medkit: new Path2D("M-15 -44 h30 v29 h29 v30 h-29 v29 h-30 v-29 h-29 v-30 h29 Z"),
  Gem: new Path2D("M-26 -34 H26 L46 -10 L0 46 L-46 -10 Z M-46 -10 H46 M-16 -10 L0 46 L16 -10"),
  Overdrive: new Path2D("M14 -54 L-34 10 H-4 L-14 54 L34 -12 H4 Z"),
};

export function drawPlayer(
  canvas: Canvas,
  player: Player & Point,
  own: boolean,
  nowMs: number,
): void {
  const { x, y, hue } = player;
  const alive = player.health > 0;
  canvas.save();
  canvas.translate(x, y);
  canvas.globalAlpha = alive ? 1 : 0.22;
  if (alive)
    glow(
      canvas,
      0,
      0,
      190,
      player.overdrive ? PRIZE_HUES.Overdrive : hue,
      player.overdrive ? 0.9 : 0.42,
    );
  if (own) {
    canvas.lineWidth = 5;
    canvas.strokeStyle = "rgb(255 255 255 / 0.75)";
    for (let arc = 0; arc < 4; arc++) {
      const start = nowMs / 1400 + (arc * TURN) / 4;
      canvas.beginPath();
      canvas.arc(0, 0, BODY + 48, start, start + TURN / 8);
      canvas.stroke();
    }
  }
  canvas.rotate(player.aim);
  if (alive) glow(canvas, -52, 0, 52 + 8 * Math.sin(nowMs / 45 + x), 30, 0.95);
  canvas.lineJoin = "round";
  canvas.lineWidth = 7;
  canvas.fillStyle = color(hue, 36, 1, alive ? 80 : 0);
  canvas.strokeStyle = color(hue, 72, 1, alive ? 100 : 0);
  canvas.fill(HULL);
  canvas.stroke(HULL);
  canvas.fillStyle = color(hue, 93);
  canvas.fill(COCKPIT);
  if (player.shielded) {
    circle(canvas, 0, 0, BODY + 30);
    canvas.fillStyle = color(190, 70, 0.13);
    canvas.strokeStyle = color(190, 80, 0.6 + 0.25 * Math.sin(nowMs / 90));
    canvas.lineWidth = 5;
    canvas.fill();
    canvas.stroke();
  }
  canvas.restore();
}

/** The name, the health and the speech, which go over everything else. */
export function drawLabels(
  canvas: Canvas,
  lettering: Lettering,
  player: Player & Point,
  own: boolean,
): void {
  const { x, y, health, speech } = player;
  const nameHeight = lettering.choose(30);
  if (health > 0 && !own) {
    canvas.fillStyle = color(player.hue, 85, 0.9);
    canvas.fillText(player.name, x, y - 89 - nameHeight / 2);
  }
  if (health > 0 && health < FULL_HEALTH) {
    canvas.fillStyle = "rgb(255 255 255 / 0.18)";
    canvas.fillRect(x - 52, y + 84, 104, 11);
    canvas.fillStyle = color((130 * health) / FULL_HEALTH - 20, 58);
    canvas.fillRect(x - 52, y + 84, (104 * health) / FULL_HEALTH, 11);
  }
  if (speech) drawBubble(canvas, lettering, speech, { x, y: y - 96 - nameHeight });
}

/** `tip` is the point of its tail. */
function drawBubble(canvas: Canvas, lettering: Lettering, text: string, tip: Point): void {
  const size = lettering.choose(34);
  const rows = lettering.rows(text);
  const width = Math.max(...rows.map((row) => canvas.measureText(row).width)) + 1.3 * size;
  const height = (1.2 * rows.length + 0.6) * size;
  const bottom = tip.y - size / 2;
  canvas.beginPath();
  canvas.roundRect(tip.x - width / 2, bottom - height, width, height, 0.6 * size);
  canvas.moveTo(tip.x + 0.4 * size, bottom - 1);
  canvas.lineTo(tip.x, tip.y);
  canvas.lineTo(tip.x - 0.4 * size, bottom - 1);
  canvas.fillStyle = "#eaf2ff";
  canvas.fill();
  canvas.fillStyle = "#0a1020";
  rows.forEach((row, index) => {
    canvas.fillText(row, tip.x, bottom - height + (0.93 + 1.2 * index) * size);
  });
}

export function drawBullet(canvas: Canvas, { x, y, hue, velocity }: Shot & Point): void {
  glow(canvas, x, y, 95, hue, 0.85);
  canvas.lineCap = "round";
  for (const [length, width, lightness, alpha] of [
    [1, 12, 60, 0.25],
    [0.55, 18, 62, 0.7],
    [0.32, 9, 96, 1],
  ] as const) {
    canvas.beginPath();
    canvas.moveTo(x, y);
    canvas.lineTo(x - velocity[0] * length, y - velocity[1] * length);
    canvas.lineWidth = width;
    canvas.strokeStyle = color(hue, lightness, alpha);
    canvas.stroke();
  }
}

export function drawPickup(
  canvas: Canvas,
  { x, y, prize }: { prize: Prize } & Point,
  nowMs: number,
): void {
  const hue = PRIZE_HUES[prize];
  const swell = Math.sin(nowMs / 320 + x + y);
  glow(canvas, x, y, 200 + 16 * swell, hue, 0.5);
  canvas.save();
  canvas.translate(x, y + 7 * swell);
  canvas.lineJoin = "round";
  canvas.lineWidth = 6;
  canvas.fillStyle = color(hue, 50);
  canvas.strokeStyle = color(hue, 88);
  canvas.fill(ICONS[prize]);
  canvas.stroke(ICONS[prize]);
  canvas.restore();
}
