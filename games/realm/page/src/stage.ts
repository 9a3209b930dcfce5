/** Draws the world around the player, and finds what is under the pointer. */

import type { Client, Entity } from "@gamegrid/client";
import { box, caption, drawFigure, drawTile, heightOf, type Pen } from "./sprites.js";
import { type Look, lookOf, type Point, speechOf, terrainOf, TILE } from "./wire.js";

export interface Figure {
  readonly entity: Entity;
  readonly look: Look;
  readonly at: Point;
}

const FLOAT_MS = 800;
/** Further ones are not shown, as while the tab is hidden and nothing is drawn. */
const MAX_FLOATS = 200;
const PICK_RADIUS = 70;
const SIGNS: Partial<Record<Look["kind"], string>> = {
  shop: "Shop",
  portal: "Portal",
  gate: "Dungeon",
  exit: "Way out",
};

export class Stage {
  readonly #canvas: HTMLCanvasElement;
  readonly #client: Client;
  #centre: Point = { x: 0, y: 0 };
  /** CSS pixels to a unit of the world. */
  #scale = 1;
  #figures: Figure[] = [];
  #floats: { text: string; colour: string; at: Point; sinceMs: number }[] = [];

  constructor(canvas: HTMLCanvasElement, client: Client) {
    this.#canvas = canvas;
    this.#client = client;
  }

  toWorld({ clientX, clientY }: MouseEvent): Point {
    return {
      x: Math.round(this.#centre.x + (clientX - innerWidth / 2) / this.#scale),
      y: Math.round(this.#centre.y + (clientY - innerHeight / 2) / this.#scale),
    };
  }

  /** The nearest figure under `point` that the player can do something with. */
  pick(point: Point): Figure | undefined {
    const away = ({ at }: Figure) => Math.hypot(at.x - point.x, at.y - 15 - point.y);
    return this.#figures
      .filter(
        ({ entity, look }) => entity !== this.#client.me && !(look.kind === "horse" && look.ridden),
      )
      .filter((figure) => away(figure) < PICK_RADIUS)
      .sort((a, b) => away(a) - away(b))[0];
  }

  /** Shows a text that rises and fades. */
  float(text: string, colour: string, at: Point): void {
    if (this.#floats.length < MAX_FLOATS)
      this.#floats.push({ text, colour, at, sinceMs: performance.now() });
  }

  draw(nowMs: number): void {
    const [client, pen] = [this.#client, this.#canvas.getContext("2d")];
    // In the middle of a teleport the last picture stays.
    if (!pen || !client.me || !client.welcome) return;
    const tick = client.renderTick(nowMs);
    this.#centre = client.me.positionAt(tick);
    this.#scale = Math.hypot(innerWidth, innerHeight) / (2 * client.welcome.rules.viewRadius);
    this.#aim(pen);
    this.#drawGround(pen, client.me);

    const depth = ({ at, look }: Figure) => at.y + (look.kind === "player" ? 12 : 0);
    this.#figures = client
      .entitiesAt(tick)
      .flatMap((entity) => {
        const look = lookOf(entity);
        return look ? [{ entity, look, at: entity.positionAt(tick) }] : [];
      })
      .sort((a, b) => depth(a) - depth(b));
    for (const { entity, look, at } of this.#figures) {
      pen.save();
      pen.translate(at.x, at.y);
      if (look.kind === "player" && look.hidden) pen.globalAlpha = 0.4;
      drawFigure(pen, look, entity.id, nowMs);
      pen.restore();
    }
    for (const figure of this.#figures) label(pen, figure, figure.entity === client.me);

    this.#floats = this.#floats.filter(({ sinceMs }) => nowMs - sinceMs < FLOAT_MS);
    for (const { text, colour, at, sinceMs } of this.#floats) {
      const age = Math.max(0, nowMs - sinceMs) / FLOAT_MS;
      pen.globalAlpha = 1 - age * age;
      caption(pen, colour, text, at.x, at.y - 70 * age);
    }
    pen.globalAlpha = 1;
  }

  #aim(pen: Pen): void {
    const [canvas, scale] = [this.#canvas, this.#scale * devicePixelRatio];
    const width = Math.round(innerWidth * devicePixelRatio);
    const height = Math.round(innerHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    pen.translate(width / 2 - this.#centre.x * scale, height / 2 - this.#centre.y * scale);
    pen.scale(scale, scale);
  }

  #drawGround(pen: Pen, me: Entity): void {
    const terrain = terrainOf(me);
    const span = (centre: number, pixels: number) =>
      [-1, 1].map((side) => Math.floor((centre + (side * pixels) / 2 / this.#scale) / TILE));
    const [left = 0, right = 0] = span(this.#centre.x, innerWidth);
    const [top = 0, bottom = 0] = span(this.#centre.y, innerHeight);
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const flags = terrain(x, y);
        if (flags !== undefined) drawTile(pen, x, y, flags, this.#client.layer !== 0);
      }
    }
  }
}

function label(pen: Pen, { entity, look, at }: Figure, isMe: boolean): void {
  const top = at.y - heightOf(look);
  if (look.kind === "player" || look.kind === "monster") {
    const share = look.health / (look.kind === "player" ? 100 : look.max_health);
    box(pen, "#000a", at.x - 35, top - 4, 70, 8);
    box(pen, look.kind === "player" ? "#6fdc6f" : "#ef5b4f", at.x - 35, top - 4, 70 * share, 8);
  }
  const name = look.kind === "player" ? look.name : SIGNS[look.kind];
  if (name) caption(pen, isMe ? "#ffe08a" : "#f1e9d6", name, at.x, top - 12);
  const speech = speechOf(entity);
  if (speech) caption(pen, "#fff", `“${speech.text}”`, at.x, top - 46);
}
