/** Players, bullets and pickups. */

import { BODY, type Point } from "../map.js";
import { type Bullet, FULL_HEALTH, type Player, type Prize } from "../scene.js";
import { type Canvas, circle, color, glow, PRIZE_HUES, TURN } from "./paint.js";

const FONT = "system-ui, sans-serif";
const HULL = new Path2D(
  "M68 0 L14 30 L-26 58 L-50 46 L-30 16 L-40 0 L-30 -16 L-50 -46 L-26 -58 L14 -30 Z",
);
const COCKPIT = new Path2D("M38 0 L2 15 L-12 0 L2 -15 Z");
const ICONS: Record<Prize, Path2D> = {
  medkit: new Path2D("M-15 -44 h30 v29 h29 v30 h-29 v29 h-30 v-29 h-29 v-30 h29 Z"),
  gem: new Path2D("M-26 -34 H26 L46 -10 L0 46 L-46 -10 Z M-46 -10 H46 M-16 -10 L0 46 L16 -10"),
  overdrive: new Path2D("M14 -54 L-34 10 H-4 L-14 54 L34 -12 H4 Z"),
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
      player.overdrive ? PRIZE_HUES.overdrive : hue,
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
export function drawLabels(canvas: Canvas, player: Player & Point, own: boolean): void {
  const { x, y, health, speech } = player;
  canvas.textAlign = "center";
  canvas.textBaseline = "middle";
  if (health > 0 && !own) {
    canvas.font = `600 30px ${FONT}`;
    canvas.fillStyle = color(player.hue, 85, 0.9);
    canvas.fillText(player.name, x, y - 104);
  }
  if (health > 0 && health < FULL_HEALTH) {
    canvas.fillStyle = "rgb(255 255 255 / 0.18)";
    canvas.fillRect(x - 52, y + 84, 104, 11);
    canvas.fillStyle = color((130 * health) / FULL_HEALTH - 20, 58);
    canvas.fillRect(x - 52, y + 84, (104 * health) / FULL_HEALTH, 11);
  }
  if (speech) {
    canvas.font = `600 34px ${FONT}`;
    const width = Math.min(canvas.measureText(speech.text).width, 1200);
    canvas.beginPath();
    canvas.roundRect(x - width / 2 - 22, y - 204, width + 44, 62, 20);
    canvas.moveTo(x + 14, y - 143);
    canvas.lineTo(x, y - 126);
    canvas.lineTo(x - 14, y - 143);
    canvas.fillStyle = "#eaf2ff";
    canvas.fill();
    canvas.fillStyle = "#0a1020";
    canvas.fillText(speech.text, x, y - 172, width);
  }
}

export function drawBullet(canvas: Canvas, { x, y, hue, velocity }: Bullet & Point): void {
  glow(canvas, x, y, 95, hue, 0.85);
  canvas.lineCap = "round";
  for (const [length, width, lightness, alpha] of [
    [1, 12, 60, 0.25],
    [0.55, 18, 62, 0.7],
    [0.32, 9, 96, 1],
  ] as const) {
    canvas.beginPath();
    canvas.moveTo(x, y);
    canvas.lineTo(x - velocity.x * length, y - velocity.y * length);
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
