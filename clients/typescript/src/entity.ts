import { HEADING_UNIT, headingBetween, placeOn } from "./body.js";
import { between, NO_TRACK, type Position, positionOn, VELOCITY_SCALE, ZERO } from "./track.js";

/** Something in view. The same object stands for it until it leaves, also through a resume. */
export interface Entity {
  /** 32 hexadecimal digits. */
  readonly id: string;
  /** The game's own bytes, by number. A part that changes gets a new array. */
  readonly parts: ReadonlyMap<number, Uint8Array>;
  /** Where it is in the latest update. */
  readonly position: Position;
  /**
   * Where it is at a tick, which may have a fraction: interpolated between recent updates, or
   * dead-reckoned for a few ticks past the latest.
   */
  positionAt(tick: number): Position;
  /** Which way it faces in the latest update, in radians from x toward y, from 0 to 2π. */
  readonly heading: number;
  /** Its heading at a tick, which may have a fraction. */
  headingAt(tick: number): number;
  /** Where it is on its carrier, if it has one that the player may see. */
  readonly attachment: Attachment | undefined;
}

export interface Attachment {
  readonly carrier: Entity;
  /** Ahead of the carrier, a quarter turn on from that, and above it. */
  readonly offset: Position;
}

/** How many updates are kept to interpolate in. */
export const HISTORY_UPDATES = 8;
/** How far past the latest update anything keeps moving. */
export const MAX_RECKONING_TICKS = 5;

const MAX_CARRIERS = 16;

interface Sample {
  readonly tick: number;
  readonly position: Position;
  readonly heading: number;
  readonly jumped: boolean;
}

export class TrackedEntity implements Entity {
  readonly id: string;
  readonly parts = new Map<number, Uint8Array>();
  position = ZERO;
  heading = 0;
  attachment: Attachment | undefined;
  /** Both count from the carrier, if there is one. `turn` is in 65,536ths of a circle. */
  track = NO_TRACK;
  turn = 0;
  carrierId: string | undefined;
  /** The next sample is not reached by a straight line. */
  jumped = false;
  enteredTick: number;
  leftTick = Infinity;
  #samples: Sample[] = [];
  #update = 0;
  #worldTurn = 0;

  constructor(id: string, tick: number) {
    this.id = id;
    this.enteredTick = tick;
  }

  /** Records where the track has it in the update of `tick`, once for each number of an `update`. */
  advance(tick: number, update: number, entities: ReadonlyMap<string, TrackedEntity>): void {
    // That also ends a ring of carriers, which updates that were put off can make for a moment.
    if (this.#update === update) return;
    this.#update = update;
    // A new connection can repeat ticks, and on WebTransport a tick comes in pieces. The samples
    // before those keep the motion smooth.
    while (tick <= this.#sampledTick) if (this.#samples.pop()?.jumped) this.jumped = true;
    this.enteredTick = Math.min(this.enteredTick, tick);
    this.#follow(tick, update, entities);
    this.heading = this.#worldTurn * HEADING_UNIT;
    const { position, heading, jumped } = this;
    this.#samples.push({ tick, position, heading, jumped });
    this.jumped = false;
    if (this.#samples.length > HISTORY_UPDATES) this.#samples.shift();
  }

  positionAt(tick: number): Position {
    let before: Sample | undefined;
    for (const sample of this.#samples) {
      if (tick < sample.tick) {
        if (!before) return sample.position;
        if (sample.jumped) return before.position;
        return between(
          before.position,
          sample.position,
          (tick - before.tick) / (sample.tick - before.tick),
        );
      }
      before = sample;
    }
    if (this.attachment) {
      // Only the lowest of a chain of carriers has a track in the world.
      let root: Entity = this.attachment.carrier;
      for (let left = MAX_CARRIERS; root.attachment && left > 0; left--)
        root = root.attachment.carrier;
      if (root.attachment) return this.position;
      const [from, to] = [root.position, root.positionAt(tick)];
      const { x, y, z } = this.position;
      return { x: x + to.x - from.x, y: y + to.y - from.y, z: z + to.z - from.z };
    }
    const ahead = Math.min(tick - (before?.tick ?? tick), MAX_RECKONING_TICKS) / VELOCITY_SCALE;
    const { position, track } = this;
    const { x, y, z } = track.velocity;
    return { x: position.x + x * ahead, y: position.y + y * ahead, z: position.z + z * ahead };
  }

  headingAt(tick: number): number {
    const index = this.#samples.findIndex((sample) => tick < sample.tick);
    const [before, after] = [this.#samples[index - 1], this.#samples[index]];
    if (!before || !after) return after?.heading ?? this.heading;
    const share = after.jumped ? 0 : (tick - before.tick) / (after.tick - before.tick);
    return headingBetween(before.heading, after.heading, share);
  }

  get #sampledTick(): number {
    return this.#samples.at(-1)?.tick ?? -1;
  }

  /** While its carrier is not in view, it stays where it was. */
  #follow(tick: number, update: number, entities: ReadonlyMap<string, TrackedEntity>): void {
    const offset = positionOn(this.track, tick);
    const carrier = this.carrierId === undefined ? undefined : entities.get(this.carrierId);
    this.attachment = carrier && { carrier, offset };
    if (carrier) {
      carrier.advance(tick, update, entities);
      const { x, y, z } = placeOn(carrier, offset);
      this.position = { x: Math.floor(x + 0.5), y: Math.floor(y + 0.5), z };
      this.#worldTurn = (carrier.#worldTurn + this.turn) & 0xffff;
      this.jumped ||= carrier.#samples.some((it) => it.jumped && it.tick > this.#sampledTick);
    } else if (this.carrierId === undefined) {
      [this.position, this.#worldTurn] = [offset, this.turn];
    }
  }
}
