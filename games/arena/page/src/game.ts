/** Turns what the client reports into a scene, and its changes into effects and news. */

import { type Entity, Prediction } from "@gamegrid/client";
import { PRIZE_HUES, TURN } from "./draw/paint.js";
import type { Stage } from "./draw/stage.js";
import type { Controls, GameClient, Score, Ship } from "./generated/schema.js";
import * as hud from "./hud.js";
import { BODY, walk } from "./map.js";
import type { Player, Scene } from "./scene.js";

const SNAP_DISTANCE = 1000;
/** How quickly the ships of others swing round to their aim. */
const SWING_MS = 70;

export class Game {
  /** The name of whoever last killed the player. */
  killer = "";
  readonly #client: GameClient;
  readonly #stage: Stage;
  readonly #prediction: Prediction<Controls>;
  readonly #headings = new WeakMap<Entity, number>();
  #lastFrameMs = 0;

  constructor(client: GameClient, stage: Stage) {
    this.#client = client;
    this.#stage = stage;
    const { parts } = client;
    const isAlive = () => parts.ship.of(client.me)?.health;
    this.#prediction = new Prediction(
      client,
      (from, held) => (held && isAlive() ? { ...from, ...walk(from, held.walk) } : from),
      SNAP_DISTANCE,
    );
    parts.ship.onChange(({ entity, previous, value }) => {
      if (previous && value) this.#showShip(entity, previous, value);
    });
    parts.score.onChange(({ entity, previous, value }) => {
      if (entity === client.me && previous && value) showGain(previous, value);
    });
    client.on("leave", (entity, gone) => {
      this.#showLeaving(entity, gone);
    });
    client.emits.death.on((death, position) => {
      const name = parts.name.of(client.me);
      if (death.victim === name) this.killer = death.killer;
      hud.showDeath(death, death.killer === name || death.victim === name);
      stage.effects.wave(position, death.hue, 380);
      stage.effects.sparks(position, death.hue, 26, 460);
    });
  }

  /** How many other players the latest update has in view. */
  get company(): number {
    const { entities, parts } = this.#client;
    return [...entities.values()].filter((entity) => parts.ship.of(entity)).length - 1;
  }

  /** Returns whether the controls were sent. */
  hold(controls: Controls): boolean {
    const { connected, paused, inputs } = this.#client;
    const payload = inputs.command.encode({ type: "Hold", value: controls });
    return connected && !paused && this.#prediction.send(controls, payload);
  }

  /** The player as predicted, among the others as they were at the render tick. */
  scene(aim: number, nowMs: number): Scene | undefined {
    const client = this.#client;
    const me = client.me && this.#player(client.me);
    const position = this.#prediction.position(nowMs);
    if (!me || !position) return undefined;
    const swing = 1 - Math.exp((this.#lastFrameMs - nowMs) / SWING_MS);
    this.#lastFrameMs = nowMs;
    const tick = client.renderTick(nowMs);
    const others = [];
    const bullets = [];
    const pickups = [];
    for (const entity of client.entitiesAt(tick)) {
      if (entity.id === client.welcome?.id) continue;
      const [at, player] = [entity.positionAt(tick), this.#player(entity)];
      const [shot, prize] = [client.parts.shot.of(entity), client.parts.prize.of(entity)];
      if (player) others.push({ ...player, ...at, aim: this.#swing(entity, player.aim, swing) });
      if (shot) bullets.push({ ...shot, ...at });
      if (prize) pickups.push({ prize, ...at });
    }
    return { me: { ...me, ...position, aim }, others, bullets, pickups };
  }

  #player(entity: Entity): Player | undefined {
    const { parts } = this.#client;
    const [ship, score] = [parts.ship.of(entity), parts.score.of(entity)];
    if (!ship || !score) return undefined;
    const [x, y] = parts.aim.of(entity) ?? [1, 0];
    const [name = "", speech] = [parts.name.of(entity), parts.speech.of(entity)?.at(-1)?.text];
    return { ...ship, ...score, name, speech, aim: Math.atan2(y, x) };
  }

  #swing(entity: Entity, aim: number, share: number): number {
    const before = this.#headings.get(entity) ?? aim;
    const heading = before + share * (aim - before - TURN * Math.round((aim - before) / TURN));
    this.#headings.set(entity, heading);
    return heading;
  }

  #showShip(entity: Entity, before: Ship, after: Ship): void {
    const { effects } = this.#stage;
    const hurt = after.health < before.health;
    if (hurt) effects.sparks(entity.positionAt(this.#client.renderTick()), after.hue, 8, 200);
    if (before.health === 0 && after.health > 0) effects.wave(entity.position, 190, 200);
    if (entity !== this.#client.me) return;
    if (hurt) this.#stage.jolt();
    if (after.overdrive && !before.overdrive) hud.showToast("Overdrive");
    else if (after.health > before.health && before.health > 0) hud.showToast("Repaired");
  }

  #showLeaving(entity: Entity, gone: boolean): void {
    const { me, welcome, parts } = this.#client;
    const [shot, prize] = [parts.shot.of(entity), parts.prize.of(entity)];
    const { x, y } = entity.position;
    if (shot && gone) {
      const [dx, dy] = shot.velocity;
      this.#stage.effects.sparks({ x: x + dx / 2, y: y + dy / 2 }, shot.hue, 3, 90);
    } else if (prize && me && welcome) {
      // One that leaves from well inside the view was taken.
      const distance = Math.hypot(x - me.position.x, y - me.position.y);
      if (distance < welcome.rules.viewRadius - BODY)
        this.#stage.effects.wave({ x, y }, PRIZE_HUES[prize], 220);
    }
  }
}

function showGain(before: Score, after: Score): void {
  const cause = after.kills > before.kills ? "Kill" : "Gem";
  if (after.points > before.points) hud.showToast(`${cause} +${after.points - before.points}`);
}
