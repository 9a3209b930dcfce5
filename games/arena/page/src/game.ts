/** Turns what the client reports into a scene, and its changes into effects and news. */

import { type Client, type Entity, Prediction } from "@gamegrid/client";
import { PRIZE_HUES, TURN } from "./draw/paint.js";
import type { Stage } from "./draw/stage.js";
import * as hud from "./hud.js";
import { BODY, walk } from "./map.js";
import type { Player, Scene } from "./scene.js";
import { type Controls, hold, readDeath, readThing, type Thing } from "./wire.js";

const SNAP_DISTANCE = 1000;
/** How quickly the ships of others swing round to their aim. */
const SWING_MS = 70;

export class Game {
  /** The name of whoever last killed the player. */
  killer = "";
  readonly #client: Client;
  readonly #stage: Stage;
  readonly #prediction: Prediction<Controls>;
  /** Decoded when they change, and not in every frame. */
  readonly #things = new WeakMap<Entity, Thing>();
  readonly #headings = new WeakMap<Entity, number>();
  #lastFrameMs = 0;

  constructor(client: Client, stage: Stage) {
    this.#client = client;
    this.#stage = stage;
    this.#prediction = new Prediction(
      client,
      (from, held) => (held && this.me?.health ? { ...from, ...walk(from, held.walk) } : from),
      SNAP_DISTANCE,
    );
    for (const event of ["enter", "update"] as const) {
      client.on(event, (entity) => {
        this.#read(entity);
      });
    }
    client.on("leave", (entity, gone) => {
      this.#showLeaving(entity, gone);
    });
    client.on("emit", (payload, position) => {
      const death = readDeath(payload);
      const name = this.me?.name;
      if (death.victim === name) this.killer = death.killer;
      hud.showDeath(death, death.killer === name || death.victim === name);
      stage.effects.wave(position, death.hue, 380);
      stage.effects.sparks(position, death.hue, 26, 460);
    });
  }

  get me(): Player | undefined {
    const thing = this.#client.me && this.#things.get(this.#client.me);
    return thing?.kind === "player" ? thing : undefined;
  }

  /** How many other players the latest update has in view. */
  get company(): number {
    const entities = [...this.#client.entities.values()];
    return entities.filter((entity) => this.#things.get(entity)?.kind === "player").length - 1;
  }

  /** Returns whether the controls were sent. */
  hold(controls: Controls): boolean {
    return (
      this.#client.connected &&
      !this.#client.paused &&
      this.#prediction.send(controls, hold(controls))
    );
  }

  /** The player as predicted, among the others as they were at the render tick. */
  scene(aim: number, nowMs: number): Scene | undefined {
    const { me } = this;
    const position = this.#prediction.position(nowMs);
    if (!me || !position) return undefined;
    const swing = 1 - Math.exp((this.#lastFrameMs - nowMs) / SWING_MS);
    this.#lastFrameMs = nowMs;
    const tick = this.#client.renderTick(nowMs);
    const others = [];
    const bullets = [];
    const pickups = [];
    for (const entity of this.#client.entitiesAt(tick)) {
      const thing = this.#things.get(entity);
      if (!thing || entity === this.#client.me) continue;
      const placed = { ...thing, ...entity.positionAt(tick) };
      if (placed.kind === "player")
        others.push({ ...placed, aim: this.#swing(entity, placed.aim, swing) });
      else if (placed.kind === "bullet") bullets.push(placed);
      else pickups.push(placed);
    }
    return { me: { ...me, ...position, aim }, others, bullets, pickups };
  }

  #swing(entity: Entity, aim: number, share: number): number {
    const before = this.#headings.get(entity) ?? aim;
    const heading = before + share * (aim - before - TURN * Math.round((aim - before) / TURN));
    this.#headings.set(entity, heading);
    return heading;
  }

  #read(entity: Entity): void {
    const [before, after] = [this.#things.get(entity), readThing(entity)];
    if (!after) return;
    this.#things.set(entity, after);
    if (after.kind !== "player") return;
    const earlier = before?.kind === "player" ? before : undefined;
    if (after.speech && after.speech.fadesAt !== earlier?.speech?.fadesAt)
      hud.showSpeech(after, after.speech.text);
    if (earlier) this.#showChange(entity, earlier, after);
  }

  #showChange(entity: Entity, before: Player, after: Player): void {
    const { effects } = this.#stage;
    const hurt = after.health < before.health;
    if (hurt) effects.sparks(entity.positionAt(this.#client.renderTick()), after.hue, 8, 200);
    if (before.health === 0 && after.health > 0) effects.wave(entity.position, 190, 200);
    if (entity !== this.#client.me) return;
    if (hurt) this.#stage.jolt();
    if (after.points > before.points) {
      hud.showToast(
        `${after.kills > before.kills ? "Kill" : "Gem"} +${after.points - before.points}`,
      );
    } else if (after.overdrive && !before.overdrive) {
      hud.showToast("Overdrive");
    } else if (after.health > before.health && before.health > 0) {
      hud.showToast("Repaired");
    }
  }

  #showLeaving(entity: Entity, gone: boolean): void {
    const thing = this.#things.get(entity);
    const { me, welcome } = this.#client;
    const { x, y } = entity.position;
    if (thing?.kind === "bullet" && gone) {
      const { velocity, hue } = thing;
      this.#stage.effects.sparks({ x: x + velocity.x / 2, y: y + velocity.y / 2 }, hue, 3, 90);
    } else if (thing?.kind === "pickup" && me && welcome) {
      // One that leaves from well inside the view was taken.
      const distance = Math.hypot(x - me.position.x, y - me.position.y);
      if (distance < welcome.rules.viewRadius - BODY)
        this.#stage.effects.wave({ x, y }, PRIZE_HUES[thing.prize], 220);
    }
  }
}
