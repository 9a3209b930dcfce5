// The live map: zones in their node's colour, and a sample of the entities in them.

/** @import { Point, Rect, View, Zone } from "./view.js" */
import { colorOf, counted, formatted, percent, pressureOf } from "./view.js";

/**
 * A zone on the screen. It grows or shrinks from the rectangle of the zone that it replaced.
 * @typedef {{zone: Zone, from: Rect, bornAt: number, players: Track[], others: Track[]}} Tile
 * @typedef {{from: Point, to: Point}} Track
 */

const CHANGE_MS = 700;
const FLASH_MS = 1600;
const FRAME_MS = 30;
const GAP = 2;
const GRID_STEP = 28;
/** How far from a player a click or a finger may land. */
const AIM_PIXELS = 24;
/** A sample has no ids. A dot glides only from one this near, as a share of the world's width. */
const MAX_GLIDE = 0.015;
const FONT = getComputedStyle(document.documentElement).fontFamily;
const STILL = matchMedia("(prefers-reduced-motion: reduce)");

export class WorldMap {
  /** @type {Map<number, Tile>} */
  #tiles = new Map();
  /** @type {View | null} */
  #view = null;
  #shownAt = 0;
  #drawnAt = 0;
  #scale = 1;
  #offset = [0, 0];
  #canvas;
  #pen;
  #glideMs;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} glideMs The time between views.
   */
  constructor(canvas, glideMs) {
    const pen = canvas.getContext("2d");
    if (!pen) throw new Error("the browser cannot draw on a canvas");
    this.#canvas = canvas;
    this.#pen = pen;
    this.#glideMs = glideMs;
    requestAnimationFrame(() => this.#frame());
  }

  /** @param {View} view */
  show(view) {
    const now = performance.now();
    const before = this.#tiles;
    const dots = new Map(view.dots.map((sample) => [sample.zone, sample]));
    const reach = (view.status.tree?.rect.x1 ?? 0) * MAX_GLIDE;
    this.#tiles = new Map();
    for (const zone of view.status.zones) {
      const old = before.get(zone.id);
      this.#tiles.set(zone.id, {
        zone,
        from: old?.from ?? mostOverlapped(zone.rect, before.values()),
        bornAt: old?.bornAt ?? (before.size && !STILL.matches ? now : -Infinity),
        players: tracks(old?.players, dots.get(zone.id)?.players, reach),
        others: tracks(old?.others, dots.get(zone.id)?.others, reach),
      });
    }
    this.#view = view;
    this.#shownAt = now;
  }

  /**
   * The part of the world that a click on the canvas means.
   * @param {number} left
   * @param {number} top
   */
  aim(left, top) {
    const lengths = [left - this.#offset[0], top - this.#offset[1], AIM_PIXELS];
    const [x, y, radius] = lengths.map((pixels) => Math.round(pixels / this.#scale));
    return { x, y, radius };
  }

  #frame() {
    requestAnimationFrame(() => this.#frame());
    const now = performance.now();
    const view = this.#view;
    if (!view || now - this.#drawnAt < FRAME_MS || now - this.#shownAt > FLASH_MS) return;
    this.#drawnAt = now;
    this.#fit(view.status.tree?.rect);
    const glide = STILL.matches ? 1 : Math.min(1, (now - this.#shownAt) / this.#glideMs);
    const tiles = [...this.#tiles.values()].map((tile) => {
      const progress = 1 - (1 - Math.min(1, (now - tile.bornAt) / CHANGE_MS)) ** 3;
      return { tile, box: this.#box(tile, progress), color: colorOf(tile.zone.node) };
    });
    for (const { tile, box, color } of tiles) {
      const flash = Math.max(0, 1 - (now - tile.bornAt) / FLASH_MS);
      this.#drawGround(box, color, pressureOf(tile.zone, view), flash);
    }
    for (const { tile, color } of tiles) {
      this.#drawDots(tile.others, glide, 1.1, `${color}90`);
      this.#drawDots(tile.players, glide, 6, `${color}24`);
      this.#drawDots(tile.players, glide, 2.5, color);
      this.#drawDots(tile.players, glide, 1.2, "#ffffff");
    }
    for (const { tile, box, color } of tiles) {
      this.#drawLabel(box, color, tile.zone, pressureOf(tile.zone, view));
    }
  }

  /**
   * Clears the canvas, and centres the world in it.
   * @param {Rect | undefined} world
   */
  #fit(world) {
    const canvas = this.#canvas;
    const { clientWidth, clientHeight } = canvas;
    const [width, height] = [clientWidth, clientHeight].map((it) =>
      Math.round(it * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    this.#pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.#pen.clearRect(0, 0, clientWidth, clientHeight);
    if (!world) return;
    const scale = Math.min(clientWidth / world.x1, clientHeight / world.y1);
    this.#scale = scale;
    this.#offset = [(clientWidth - world.x1 * scale) / 2, (clientHeight - world.y1 * scale) / 2];
  }

  /**
   * @param {Tile} tile
   * @param {number} progress
   */
  #box({ from, zone: { rect } }, progress) {
    /** @param {keyof Rect} side */
    const at = (side) => mix(from[side], rect[side], progress) * this.#scale;
    return new DOMRect(
      this.#offset[0] + at("x0") + GAP,
      this.#offset[1] + at("y0") + GAP,
      Math.max(1, at("x1") - at("x0") - 2 * GAP),
      Math.max(1, at("y1") - at("y0") - 2 * GAP),
    );
  }

  /**
   * @param {DOMRect} box
   * @param {string} color
   * @param {number} pressure
   * @param {number} flash
   */
  #drawGround(box, color, pressure, flash) {
    const pen = this.#pen;
    pen.save();
    pen.beginPath();
    pen.roundRect(box.x, box.y, box.width, box.height, 7);
    pen.fillStyle = pen.strokeStyle = color;
    pen.globalAlpha = 0.05 + 0.08 * Math.min(pressure, 1) + 0.25 * flash ** 2;
    pen.fill();
    pen.globalAlpha = 0.7 + 0.3 * flash;
    pen.lineWidth = 1.25 + 2.5 * flash;
    pen.stroke();
    pen.clip();
    pen.globalAlpha = 0.06;
    for (let x = box.x - (box.x % GRID_STEP); x < box.right; x += GRID_STEP) {
      pen.fillRect(Math.round(x), box.y, 1, box.height);
    }
    for (let y = box.y - (box.y % GRID_STEP); y < box.bottom; y += GRID_STEP) {
      pen.fillRect(box.x, Math.round(y), box.width, 1);
    }
    pen.restore();
  }

  /**
   * @param {Track[]} dots
   * @param {number} glide
   * @param {number} radius
   * @param {string} color
   */
  #drawDots(dots, glide, radius, color) {
    const pen = this.#pen;
    pen.fillStyle = color;
    for (const { from, to } of dots) {
      const x = this.#offset[0] + mix(from[0], to[0], glide) * this.#scale;
      const y = this.#offset[1] + mix(from[1], to[1], glide) * this.#scale;
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }

  /**
   * Says as much as fits.
   * @param {DOMRect} box
   * @param {string} color
   * @param {Zone} zone
   * @param {number} pressure
   */
  #drawLabel(box, color, zone, pressure) {
    const pen = this.#pen;
    const room = Math.min(box.width - 28, 220);
    const count = formatted(zone.players);
    const players = counted(zone.players, "player");
    pen.font = `600 12px ${FONT}`;
    /** @param {string} text */
    const fits = (text) => pen.measureText(text).width <= room;
    const title = [`#${zone.id}  ${zone.node}`, `#${zone.id}`].find(fits);
    const details = [`${players} · ${percent(zone.load)} load`, players, count];
    const detail = details.find(fits);
    if (!title || !detail || box.height < 64) {
      this.#drawCount(box, color, [`#${zone.id} · ${players}`, players, count]);
      return;
    }
    const width = Math.max(...[title, detail].map((text) => pen.measureText(text).width));
    const [x, y] = [box.x + 14, box.y + 22];

    pen.fillStyle = "#080b12c8";
    pen.beginPath();
    pen.roundRect(x - 8, y - 16, width + 16, 50, 5);
    pen.fill();
    pen.fillStyle = color;
    pen.fillText(title, x, y);
    pen.fillRect(x, y + 24, width * Math.min(pressure, 1), 3);
    pen.fillStyle = `${color}30`;
    pen.fillRect(x, y + 24, width, 3);
    pen.font = `12px ${FONT}`;
    pen.fillStyle = "#d5dcea";
    pen.fillText(detail, x, y + 16);
  }

  /**
   * One line along the longer side of a narrow zone: the first text that fits, or else the last.
   * @param {DOMRect} box
   * @param {string} color
   * @param {string[]} texts
   */
  #drawCount(box, color, texts) {
    const pen = this.#pen;
    const isUpright = box.height > box.width;
    const [length, breadth] = isUpright ? [box.height, box.width] : [box.width, box.height];
    const text = texts.find((it) => pen.measureText(it).width <= length - 16) ?? texts.at(-1) ?? "";
    const { width } = pen.measureText(text);
    const [along, across] = [Math.min(8, (length - width) / 2), Math.min(14, breadth / 2)];
    pen.save();
    pen.translate(box.x + (isUpright ? across : along), box.y + (isUpright ? along : across));
    if (isUpright) pen.rotate(Math.PI / 2);
    pen.fillStyle = "#080b12c8";
    pen.beginPath();
    pen.roundRect(-4, -8, width + 8, 16, 4);
    pen.fill();
    pen.fillStyle = color;
    pen.fillText(text, 0, 4);
    pen.restore();
  }
}

/**
 * @param {Track[] | undefined} before
 * @param {Point[] | undefined} points
 * @param {number} reach
 * @returns {Track[]}
 */
function tracks(before, points, reach) {
  return (points ?? []).map((to, index) => {
    const from = before?.[index]?.to ?? to;
    return { from: Math.hypot(to[0] - from[0], to[1] - from[1]) <= reach ? from : to, to };
  });
}

/**
 * @param {Rect} rect
 * @param {Iterable<Tile>} tiles
 */
function mostOverlapped(rect, tiles) {
  let best = { rect, area: 0 };
  for (const { zone } of tiles) {
    const width = Math.min(rect.x1, zone.rect.x1) - Math.max(rect.x0, zone.rect.x0);
    const height = Math.min(rect.y1, zone.rect.y1) - Math.max(rect.y0, zone.rect.y0);
    const area = Math.max(0, width) * Math.max(0, height);
    if (area > best.area) best = { rect: zone.rect, area };
  }
  return best.rect;
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} progress
 */
function mix(from, to, progress) {
  return from + (to - from) * progress;
}
