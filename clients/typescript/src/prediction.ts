import type { Client } from "./client.js";
import type { SendOptions } from "./session.js";
import { between, type Position } from "./track.js";

/**
 * The game's movement over one tick, exactly as its server has it.
 *
 * `held` is the latest input, for games whose inputs stay in force. `fresh` has the inputs of this
 * very tick, for games in which each input is one move.
 */
export type Movement<Input> = (
  from: Position,
  held: Input | undefined,
  fresh: readonly Input[],
) => Position;

/** What prediction reads of a client. */
type Source = Pick<
  Client,
  "me" | "tick" | "applied" | "committed" | "firstInput" | "arrivalTick" | "send"
>;

/** Beyond this the round trip is too long to hide. */
const MAX_PREDICTED_TICKS = 120;

/**
 * Shows the player's own movement before the server confirms it.
 *
 * Each frame starts from the latest update and replays the inputs that it lacks, so whatever the
 * server did differently is taken over with no further step.
 */
export class Prediction<Input> {
  readonly #client: Source;
  readonly #move: Movement<Input>;
  readonly #snapDistance: number;
  #inputs: { readonly seq: number; readonly tick: number; readonly input: Input }[] = [];
  #shown: { readonly position: Position; readonly tick: number } | undefined;

  /** A correction of more than `snapDistance`, such as a teleport, is shown as a jump. */
  constructor(client: Source, move: Movement<Input>, snapDistance = Infinity) {
    this.#client = client;
    this.#move = move;
    this.#snapDistance = snapDistance;
  }

  /** Sends `payload`, the encoding of `input`. Returns whether the client took it. */
  send(input: Input, payload: Uint8Array, options?: SendOptions): boolean {
    const sent = this.#client.send(payload, options);
    // A rollback can undo any input that is not committed, and then the one before it is held again.
    const settled = Math.min(this.#client.committed, this.#client.applied);
    while ((this.#inputs[1]?.seq ?? Infinity) <= settled) this.#inputs.shift();
    if (sent) this.#inputs.push({ ...sent, input });
    return sent !== undefined;
  }

  /** Where the server will have the player after `tick`, a whole number, if nothing interferes. */
  positionAfter(tick: number): Position | undefined {
    const { me, applied, firstInput, tick: known } = this.#client;
    if (!me) return undefined;
    while ((this.#inputs[0]?.seq ?? Infinity) < firstInput) this.#inputs.shift();
    let position = me.position;
    let next = this.#inputs.findLastIndex(({ seq }) => seq <= applied) + 1;
    for (let step = known + 1; step <= Math.min(tick, known + MAX_PREDICTED_TICKS); step++) {
      const first = next;
      while ((this.#inputs[next]?.tick ?? Infinity) <= step) next++;
      const fresh = this.#inputs.slice(first, next).map(({ input }) => input);
      position = this.#move(position, this.#inputs[next - 1]?.input, fresh);
    }
    return position;
  }

  /**
   * Where to draw the player. Call it once a frame.
   *
   * The picture heads for the end of the newest tick that has an input, and takes one to two ticks
   * to get there. So a key shows in the next frame, a stop never overshoots, steady movement is
   * even, and a correction is a glide.
   */
  position(nowMs = performance.now()): Position | undefined {
    const tick = this.#client.arrivalTick(nowMs);
    const newest = Math.floor(tick) + 1;
    const target = this.positionAfter(newest);
    if (!target) return undefined;
    const from = this.#shown;
    let position = target;
    if (
      from &&
      Math.hypot(target.x - from.position.x, target.y - from.position.y) <= this.#snapDistance
    ) {
      const share = tick > from.tick ? (tick - from.tick) / (newest + 1 - from.tick) : 0;
      position = between(from.position, target, share);
    }
    this.#shown = { position, tick };
    return position;
  }
}
