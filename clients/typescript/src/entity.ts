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
}

/** How many updates are kept to interpolate in. */
export const HISTORY_UPDATES = 8;
/** How far past the latest update anything keeps moving. */
export const MAX_RECKONING_TICKS = 5;

interface Sample {
  readonly tick: number;
  readonly position: Position;
  readonly jumped: boolean;
}

export class TrackedEntity implements Entity {
  readonly id: string;
  readonly parts = new Map<number, Uint8Array>();
  position = ZERO;
  track = NO_TRACK;
  /** The next sample is not reached by a straight line. */
  jumped = false;
  enteredTick: number;
  leftTick = Infinity;
  #samples: Sample[] = [];

  constructor(id: string, tick: number) {
    this.id = id;
    this.enteredTick = tick;
  }

  /** Records where the track has it in the update of `tick`. */
  advance(tick: number): void {
    // After a resume the ticks can start again from a lower one.
    if (tick <= (this.#samples.at(-1)?.tick ?? -1)) this.#samples = [];
    this.enteredTick = Math.min(this.enteredTick, tick);
    this.position = positionOn(this.track, tick);
    this.#samples.push({ tick, position: this.position, jumped: this.jumped });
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
    const ahead = Math.min(tick - (before?.tick ?? tick), MAX_RECKONING_TICKS) / VELOCITY_SCALE;
    const { position, track } = this;
    const { x, y, z } = track.velocity;
    return { x: position.x + x * ahead, y: position.y + y * ahead, z: position.z + z * ahead };
  }
}
