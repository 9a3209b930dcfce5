import { offsetOn, placeOn, type Pose } from "./body.js";
import type { Client } from "./client.js";
import type { Attachment, Entity } from "./entity.js";
import type { SendOptions } from "./session.js";
import { between, type Position } from "./track.js";

/**
 * The game's movement over one tick, exactly as its server has it.
 *
 * `held` is the latest input, for games whose inputs stay in force. `fresh` has the inputs of this
 * very tick, for games in which each input is one move.
 *
 * On a `carrier`, move as if that stood still where the latest update has it.
 */
export type Movement<Input> = (
  from: Position,
  held: Input | undefined,
  fresh: readonly Input[],
  carrier: Entity | undefined,
) => Position;

/** What prediction reads of a client. */
type Source = Pick<
  Client,
  | "me"
  | "tick"
  | "applied"
  | "committed"
  | "firstInput"
  | "arrivalTick"
  | "renderTick"
  | "send"
  | "appliedTick"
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
  /** `on` is the place on the carrier that it was drawn on. */
  #shown:
    { readonly position: Position; readonly tick: number; readonly on?: Attachment } | undefined;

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

  /**
   * Where the server will have the player after `tick`, a whole number, if nothing interferes and
   * its carrier, if it has one, stands still.
   */
  positionAfter(tick: number): Position | undefined {
    const { me, applied, firstInput, tick: latest, appliedTick: known } = this.#client;
    if (!me) return undefined;
    while ((this.#inputs[0]?.seq ?? Infinity) < firstInput) this.#inputs.shift();
    let position = known === latest ? me.position : me.positionAt(known);
    let next = this.#inputs.findLastIndex(({ seq }) => seq <= applied) + 1;
    for (let step = known + 1; step <= Math.min(tick, known + MAX_PREDICTED_TICKS); step++) {
      const first = next;
      while ((this.#inputs[next]?.tick ?? Infinity) <= step) next++;
      const fresh = this.#inputs.slice(first, next).map(({ input }) => input);
      position = this.#move(position, this.#inputs[next - 1]?.input, fresh, me.attachment?.carrier);
    }
    return position;
  }

  /**
   * Where to draw the player. Call it once a frame.
   *
   * The picture heads for the end of the newest tick that has an input, and takes one to two ticks
   * to get there. So a key shows in the next frame, a stop never overshoots, steady movement is
   * even, and a correction is a glide. A passenger is drawn on its carrier as that is at the
   * render tick, so the deck does not slide under it.
   */
  position(nowMs = performance.now()): Position | undefined {
    const tick = this.#client.arrivalTick(nowMs);
    const newest = Math.floor(tick) + 1;
    const predicted = this.positionAfter(newest);
    if (!predicted) return undefined;
    const carrier = this.#client.me?.attachment?.carrier;
    const deck = carrier && this.#drawn(carrier, nowMs);
    const target = carrier && deck ? placeOn(deck, offsetOn(carrier, predicted)) : predicted;
    const last = this.#shown;
    const from =
      deck && last?.on && last.on.carrier === carrier
        ? placeOn(deck, last.on.offset)
        : last?.position;
    let position = target;
    if (last && from && Math.hypot(target.x - from.x, target.y - from.y) <= this.#snapDistance) {
      const share = tick > last.tick ? (tick - last.tick) / (newest + 1 - last.tick) : 0;
      position = between(from, target, share);
    }
    const on = carrier && deck && { on: { carrier, offset: offsetOn(deck, position) } };
    this.#shown = { position, tick, ...on };
    return position;
  }

  #drawn(carrier: Entity, nowMs: number): Pose {
    const tick = this.#client.renderTick(nowMs);
    return { position: carrier.positionAt(tick), heading: carrier.headingAt(tick) };
  }
}
