/** The text and the bars over the figures. */

import type { Lettering } from "../../../shared/page/src/lettering.js";
import { duration } from "../../../shared/page/src/time.js";
import type { GameClient } from "./generated/schema.js";
import type { Point } from "./ground.js";
import { box, heightOf, type Pen } from "./sprites.js";
import type { Figure } from "./stage.js";
import { bearing } from "./words.js";

const FULL_HEALTH = 100;
/** A row that would cover another moves up, by at most this many rows. */
const MAX_LIFT = 3;
const ROW_SPACING = 1.15;
const COLOURS = { own: "#ffe08a", party: "#8fd0ff", other: "#f1e9d6", detail: "#d9ceb4" };

export class Labels {
  readonly #pen: Pen;
  readonly #lettering: Lettering;
  readonly #client: GameClient;
  readonly #size: number;
  readonly #rows: (Point & { readonly width: number })[] = [];

  /** It sets the pen's font, so make one for each frame. */
  constructor(pen: Pen, lettering: Lettering, client: GameClient) {
    this.#pen = pen;
    this.#lettering = lettering;
    this.#client = client;
    this.#size = lettering.choose(28);
  }

  drawOver(figure: Figure): void {
    const { entity, look, at } = figure;
    let y = at.y - heightOf(look);
    if (look.type === "player" || look.type === "monster") {
      const share = look.health / (look.type === "player" ? FULL_HEALTH : look.maxHealth);
      box(this.#pen, "#000a", at.x - 35, y - 4, 70, 8);
      box(
        this.#pen,
        look.type === "player" ? "#6fdc6f" : "#ef5b4f",
        at.x - 35,
        y - 4,
        70 * share,
        8,
      );
    }
    const [name, detail] = this.#sign(figure);
    const speech = this.#client.parts.speech.of(entity)?.at(-1);
    y += this.#size / 3;
    for (const [text, colour] of [
      [detail, COLOURS.detail],
      [name, this.#colourOf(entity.id)],
      [speech && `“${speech.text}”`, "#fff"],
    ] as const) {
      for (const row of text ? this.#lettering.rows(text).reverse() : []) {
        y = this.#claimRow(row, { x: at.x, y });
        this.write(row, colour, { x: at.x, y });
      }
    }
  }

  write(text: string, colour: string, { x, y }: Point): void {
    const pen = this.#pen;
    pen.lineJoin = "round";
    pen.lineWidth = this.#size / 5;
    pen.strokeStyle = "#000b";
    pen.strokeText(text, x, y);
    pen.fillStyle = colour;
    pen.fillText(text, x, y);
  }

  /** Returns the height of the nearest free row above `below`. */
  #claimRow(text: string, below: Point): number {
    const height = ROW_SPACING * this.#size;
    const row = { x: below.x, y: below.y - height, width: this.#pen.measureText(text).width };
    for (let lifts = 0; lifts < MAX_LIFT; lifts++) {
      const covered = this.#rows.find(
        ({ x, y, width }) =>
          Math.abs(y - row.y) < this.#size && 2 * Math.abs(x - row.x) < width + row.width,
      );
      if (!covered) break;
      row.y = covered.y - height;
    }
    this.#rows.push(row);
    return row.y;
  }

  #sign({ look, at }: Figure): [name?: string, detail?: string] {
    switch (look.type) {
      case "player":
        return [look.name, look.trading ? "trading" : ""];
      case "shop":
        return ["Shop"];
      case "portal":
        return [
          `Portal to ${look.near === "lair" ? "the dragon" : "a town"}`,
          bearing(at, look.to),
        ];
      case "gate":
        return ["Dungeon", `lasts ${duration(this.#client, Number(look.openTicks))}`];
      case "ferry":
        return look.docked ? ["Ferry", "boarding"] : [];
      case "exit":
        return ["Way out"];
      default:
        return [];
    }
  }

  #colourOf(id: string): string {
    const { me, parts } = this.#client;
    if (id === me?.id) return COLOURS.own;
    const members = parts.sheet.of(me)?.party?.members;
    return members?.some((member) => member.id === id) ? COLOURS.party : COLOURS.other;
  }
}
