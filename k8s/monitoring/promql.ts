// Builds the queries of panels, each confined to the world that the dashboard's variables choose.

export const WORLD = 'namespace="$namespace", world="$world"';

export function series(metric: string, ...matchers: string[]): string {
  return `${metric}{${[WORLD, ...matchers].join(", ")}}`;
}

/** A gauge of the leader. The maximum, because two coordinators can both lead for a moment. */
export function leader(metric: string, ...matchers: string[]): string {
  return `max(${series(metric, ...matchers)})`;
}

export function sum(metric: string, ...by: string[]): string {
  return `sum${grouping(by)}(${series(metric)})`;
}

export function rate(counter: string, ...by: string[]): string {
  return `sum${grouping(by)}(rate(${series(counter)}[$__rate_interval]))`;
}

export function perMinute(counter: string, ...by: string[]): string {
  return `60 * ${rate(counter, ...by)}`;
}

/** What a counter gained in the dashboard's time range. */
export function total(counter: string): string {
  return `sum(increase(${series(counter)}[$__range]))`;
}

export function quantile(share: number, histogram: string, ...by: string[]): string {
  return `histogram_quantile(${share}, ${rate(`${histogram}_bucket`, "le", ...by)})`;
}

/** It has a gap where the divisor is zero. */
export function ratio(dividend: string, divisor: string): string {
  return `${dividend} / (${divisor} > 0)`;
}

function grouping(labels: string[]): string {
  return labels.length === 0 ? "" : ` by (${labels.join(", ")}) `;
}
