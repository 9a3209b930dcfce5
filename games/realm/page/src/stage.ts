/** Draws the world around the player, and finds what is under the pointer. */

import type { Entity } from "@gamegrid/client";
import { Lettering } from "../../../shared/page/src/lettering.js";
import type { GameClient, Look } from "./generated/schema.js";
import { flagsAt, type Point, TILE } from "./ground.js";
import { Labels } from "./labels.js";
import { drawFerry, drawFigure, drawTile, type Pen } from "./sprites.js";

export interface Figure {
  readonly entity: Entity;
  readonly look: Look;
  readonly at: Point;
}

const FLOAT_MS = 800;
/** Further ones are not shown, as while the tab is hidden and nothing is drawn. */
const MAX_FLOATS = 200;
const PICK_RADIUS = 70;
const FERRY_PICK_RADIUS = 220;
/** A small screen shows less of the world, so that a figure stays as large as a fingertip. */
const MIN_SCALE = 0.4;

export class Stage {
  readonly #canvas: HTMLCanvasElement;
  readonly #client: GameClient;
  #centre: Point = { x: 0, y: 0 };
  /** CSS pixels to a unit of the world. */
  #scale = 1;
  #figures: Figure[] = [];
  #floats: { text: string; colour: string; at: Point; sinceMs: number }[] = [];

  constructor(canvas: HTMLCanvasElement, client: GameClient) {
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
    const isFerry = ({ look }: Figure) => look.type === "ferry";
    const away = ({ at }: Figure) => Math.hypot(at.x - point.x, at.y - 15 - point.y);
    return this.#figures
      .filter(
        ({ entity, look }) => entity !== this.#client.me && !(look.type === "horse" && look.ridden),
      )
      .filter(({ entity }) => entity !== this.#client.me?.attachment?.carrier)
      .filter((figure) => away(figure) < (isFerry(figure) ? FERRY_PICK_RADIUS : PICK_RADIUS))
      .sort((a, b) => Number(isFerry(a)) - Number(isFerry(b)) || away(a) - away(b))[0];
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
    const whole = Math.hypot(innerWidth, innerHeight) / (2 * client.welcome.rules.viewRadius);
    this.#scale = Math.max(MIN_SCALE, whole);
    this.#aim(pen);
    this.#drawGround(pen, client.me);

    const depth = ({ at, look }: Figure) =>
      look.type === "ferry" ? -1 : at.y + (look.type === "player" ? 12 : 0);
    this.#figures = client
      .entitiesAt(tick)
      .flatMap((entity) => {
        const look = client.parts.look.of(entity);
        return look ? [{ entity, look, at: entity.positionAt(tick) }] : [];
      })
      .sort((a, b) => depth(a) - depth(b));
    for (const { entity, look, at } of this.#figures) {
      pen.save();
      pen.translate(at.x, at.y);
      if (look.type === "player" && look.hidden) pen.globalAlpha = 0.4;
      if (look.type === "ferry") drawFerry(pen, entity.headingAt(tick));
      else drawFigure(pen, look, entity.id, nowMs);
      pen.restore();
    }
    const labels = new Labels(pen, new Lettering(pen, 1 / this.#scale), client);
    for (const figure of this.#figures) labels.drawOver(figure);

    this.#floats = this.#floats.filter(({ sinceMs }) => nowMs - sinceMs < FLOAT_MS);
    for (const { text, colour, at, sinceMs } of this.#floats) {
      const age = Math.max(0, nowMs - sinceMs) / FLOAT_MS;
      pen.globalAlpha = 1 - age * age;
      labels.write(text, colour, { x: at.x, y: at.y - 70 * age });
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
    const terrain = this.#client.parts.terrain.of(me) ?? [];
    const span = (centre: number, pixels: number) =>
      [-1, 1].map((side) => Math.floor((centre + (side * pixels) / 2 / this.#scale) / TILE));
    const [left = 0, right = 0] = span(this.#centre.x, innerWidth);
    const [top = 0, bottom = 0] = span(this.#centre.y, innerHeight);
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const flags = flagsAt(terrain, x, y);
        if (flags !== undefined) drawTile(pen, x, y, flags, this.#client.layer !== 0);
      }
    }
  }
}
