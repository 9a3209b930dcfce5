// Bazaar. Bags and quests stay out of the synchronised state, where every client's view would pay
// for them: an owner is sent them once, and then each slot that changes.
import { schema, t } from "@colyseus/schema";
import { SIDE, coordinate } from "./square.js";

const TOP_SPEED = 0.25,
  ACCELERATION = 0.015,
  TURN = 0.2,
  ELBOW_ROOM = 1.25,
  TAU = 2 * Math.PI;
const WALL_CELL = 5,
  WALL_CELLS = Math.ceil(SIDE / WALL_CELL) + 2;
const walls = Array.from({ length: WALL_CELLS * WALL_CELLS }, () => []);
const ITEMS = ["iron sword", "healing potion", "oak plank", "leather boots", "arrow"];
ITEMS.push("roasted venison", "copper ore", "torch");

const BYTES = ["heading", "health", "animation", "head", "chest", "legs", "hand"];
const bytes = Object.fromEntries(BYTES.map((name) => [name, t.uint8()]));
export const Player = schema({ x: coordinate(), y: coordinate(), ...bytes }, "Player");

const below = (limit) => Math.floor(Math.random() * limit);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const wallCell = (at) => Math.floor(at / WALL_CELL) + 1;
const slot = () => [
  ITEMS[below(8)],
  1 + below(99),
  below(1000),
  below(200),
  below(200),
  below(200),
];

export function listen(room) {
  room.onMessageBytes(0, (client, stick) => {
    client.userData.stickX = ((stick[0] << 24) >> 24) / 127;
    client.userData.stickY = ((stick[1] << 24) >> 24) / 127;
  });
}

export function join(client, x, y) {
  const wall = { x: Math.min(x + 3, SIDE - 0.01), y: Math.min(y + 3, SIDE - 0.01) };
  walls[wallCell(wall.y) * WALL_CELLS + wallCell(wall.x)].push(wall);
  const bag = Array.from({ length: 100 }, slot);
  const quests = Array.from({ length: 30 }, (_, n) => [
    `errand for stall ${n}`,
    below(5),
    below(1000),
  ]);
  client.send(1, [bag, quests]);
  const [head, chest, legs, hand] = [0, 0, 0, 0].map(() => below(256));
  const look = { heading: 0, health: 100, animation: 0, head, chest, legs, hand };
  const motion = { stickX: 0, stickY: 0, heading: 0, speed: 0 };
  return {
    player: new Player({ x, y, ...look }),
    client,
    bag,
    quests,
    phase: below(40),
    health: 100,
    ...motion,
  };
}

export function step(b, tick) {
  const push = Math.min(Math.sqrt(b.stickX * b.stickX + b.stickY * b.stickY), 1);
  if (push > 0) {
    const turn = ((Math.atan2(b.stickY, b.stickX) - b.heading + Math.PI + TAU) % TAU) - Math.PI;
    b.heading = (b.heading + clamp(turn, -TURN, TURN) + TAU) % TAU;
  }
  b.speed += clamp(push * TOP_SPEED - b.speed, -ACCELERATION, ACCELERATION);
  let dx = Math.cos(b.heading) * b.speed,
    dy = Math.sin(b.heading) * b.speed;
  const wall = nearestWall(b);
  const toward = wall ? dx * (wall.x - b.x) + dy * (wall.y - b.y) : 0;
  if (toward > 0) {
    const share = toward / ((wall.x - b.x) ** 2 + (wall.y - b.y) ** 2);
    dx -= share * (wall.x - b.x);
    dy -= share * (wall.y - b.y);
    b.health = Math.max(b.health - 1, 0);
  }
  if (tick % 40 === b.phase) {
    const index = below(100);
    b.bag[index] = slot();
    b.client.send(2, [index, b.bag[index]]);
    b.health = Math.min(b.health + 5, 100);
  }
  const { player } = b;
  player.x = b.x = clamp(b.x + dx, 0, SIDE - 0.01);
  player.y = b.y = clamp(b.y + dy, 0, SIDE - 0.01);
  player.heading = Math.floor((b.heading / TAU) * 256);
  player.health = b.health;
  player.animation = Number(b.speed > 0) + Number(b.speed > TOP_SPEED * 0.7);
}

function nearestWall({ x, y }) {
  let nearest,
    least = ELBOW_ROOM * ELBOW_ROOM;
  for (let row = wallCell(y - ELBOW_ROOM); row <= wallCell(y + ELBOW_ROOM); row++) {
    for (let column = wallCell(x - ELBOW_ROOM); column <= wallCell(x + ELBOW_ROOM); column++) {
      for (const wall of walls[row * WALL_CELLS + column]) {
        const squared = (wall.x - x) ** 2 + (wall.y - y) ** 2;
        if (squared > least) continue;
        nearest = wall;
        least = squared;
      }
    }
  }
  return nearest;
}
