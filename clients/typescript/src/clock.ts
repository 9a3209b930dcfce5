import { MAX_RECKONING_TICKS } from "./entity.js";

/** Drawing this far behind leaves a tick of slack for an update that is late. */
const RENDER_DELAY_TICKS = 2;
/** Slack for an input that travels slower than the mean. */
const INPUT_MARGIN_TICKS = 0.5;
/** An update further off the line than this means a pause or a jump, and not jitter. */
const RESET_TICKS = 6;
const ARRIVAL_WEIGHT = 0.05;
/** The round trip is the median of this many, as a busy page makes some of them far too long. */
export const ROUND_TRIP_SAMPLES = 5;
/** A step in the round trip would show as a hitch in predicted movement, so it is spread out. */
const LEAD_WEIGHT = 0.05;

/** Follows the world's ticks on the local clock. Its ticks have fractions. */
export class Clock {
  tickMs = 50;
  inputDelayTicks = 0;
  #roundTripsMs: number[] = [];
  /** Follows the round trip, a little with each update. */
  #leadMs = 0;
  /** The tick at local time 0, on the line through the arrivals of updates. */
  #origin = -Infinity;
  #latestTick = 0;

  get roundTripMs(): number {
    const sorted = this.#roundTripsMs.toSorted((a, b) => a - b);
    return sorted[(sorted.length - 1) >> 1] ?? 0;
  }

  noteUpdate(tick: number, nowMs: number): void {
    const origin = tick - nowMs / this.tickMs;
    const error = origin - this.#origin;
    if (Math.abs(error) > RESET_TICKS) this.#origin = origin;
    else this.#origin += ARRIVAL_WEIGHT * Math.min(Math.max(error, -1), 1);
    this.#leadMs += LEAD_WEIGHT * (this.roundTripMs - this.#leadMs);
    this.#latestTick = tick;
  }

  noteRoundTrip(ms: number): void {
    this.#roundTripsMs = [...this.#roundTripsMs, Math.max(0, ms)].slice(-ROUND_TRIP_SAMPLES);
    if (this.#roundTripsMs.length === 1) this.#leadMs = this.roundTripMs;
  }

  renderTick(nowMs: number): number {
    return Math.max(0, this.#newestTick(nowMs) - RENDER_DELAY_TICKS);
  }

  /** Where the world will be when it releases an input sent now, for the next tick. */
  arrivalTick(nowMs: number): number {
    const lead = this.#leadMs / this.tickMs + INPUT_MARGIN_TICKS + this.inputDelayTicks;
    return this.#newestTick(nowMs) + lead;
  }

  /** It stops soon after the updates do. */
  #newestTick(nowMs: number): number {
    const onLine = Math.max(0, this.#origin + nowMs / this.tickMs);
    return Math.min(onLine, this.#latestTick + MAX_RECKONING_TICKS);
  }
}
