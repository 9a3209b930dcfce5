// Plaza: players walk in straight lines, and the square's walls reflect them.
import { schema } from "@colyseus/schema";
import { SIDE, coordinate } from "./square.js";

const STEP = 5 / 20;

export const Player = schema({ x: coordinate(), y: coordinate() }, "Player");

export function listen(room) {
  room.onMessage(0, (client, heading) => {
    client.userData.dx = Math.cos(heading) * STEP;
    client.userData.dy = Math.sin(heading) * STEP;
  });
}

export function join(client, x, y) {
  return { player: new Player({ x, y }), dx: STEP, dy: 0 };
}

export function step(b) {
  if (b.x + b.dx < 0 || b.x + b.dx >= SIDE) b.dx = -b.dx;
  if (b.y + b.dy < 0 || b.y + b.dy >= SIDE) b.dy = -b.dy;
  b.player.x = b.x += b.dx;
  b.player.y = b.y += b.dy;
}
