import { MAX_RECKONING_TICKS } from "./entity.js";

/** Drawing this far behind leaves a tick of slack for an update that is late. */
const RENDER_DELAY_TICKS = 2;
/** Slack for an input that travels slower than the mean. */
const INPUT_MARGIN_TICKS = 0.5;
/** An update further off the line than this means a pause or a jump, and not jitter. */
const RESET_TICKS = 6;
const ARRIVAL_WEIGHT = 0.05;
const ROUND_TRIP_WEIGHT = 0.2;
/** A step in the round trip would show as a hitch in predicted movement, so it is spread out. */
const LEAD_SLEW_MS = 1;

/** Follows the world's ticks on the local clock. Its ticks have fractions. */
export class Clock {
  tickMs = 50;
  #roundTripMs: number | undefined;
  /** Follows the round trip, by `LEAD_SLEW_MS` an update. */
  #leadMs = 0;
  /** The tick at local time 0, on the line through the arrivals of updates. */
  #origin = -Infinity;
  #latestTick = 0;

  get roundTripMs(): number {
    return this.#roundTripMs ?? 0;
  }

  noteUpdate(tick: number, nowMs: number): void {
    const origin = tick - nowMs / this.tickMs;
    const error = origin - this.#origin;
    if (Math.abs(error) > RESET_TICKS) this.#origin = origin;
    else this.#origin += ARRIVAL_WEIGHT * limit(error, 1);
    this.#leadMs += limit(this.roundTripMs - this.#leadMs, LEAD_SLEW_MS);
    this.#latestTick = tick;
  }

  noteRoundTrip(ms: number): void {
    if (this.#roundTripMs === undefined) this.#leadMs = Math.max(0, ms);
    const mean = this.#roundTripMs ?? ms;
    this.#roundTripMs = Math.max(0, mean + ROUND_TRIP_WEIGHT * (ms - mean));
  }

  renderTick(nowMs: number): number {
    return Math.max(0, this.#newestTick(nowMs) - RENDER_DELAY_TICKS);
  }

  /** Where the world will be when an input sent now gets there. The input is for the next tick. */
  arrivalTick(nowMs: number): number {
    return this.#newestTick(nowMs) + this.#leadMs / this.tickMs + INPUT_MARGIN_TICKS;
  }

  /** It stops soon after the updates do. */
  #newestTick(nowMs: number): number {
    const onLine = Math.max(0, this.#origin + nowMs / this.tickMs);
    return Math.min(onLine, this.#latestTick + MAX_RECKONING_TICKS);
  }
}

function limit(value: number, size: number): number {
  return Math.min(Math.max(value, -size), size);
}
