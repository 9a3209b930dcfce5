import type { Client } from "@gamegrid/client";

/** The time until a tick of the world, such as `1 min 5 s`. */
export function countdown(client: Client, tick: bigint): string {
  return duration(client, Math.max(0, Number(tick) - client.tick));
}

export function duration(client: Client, ticks: number): string {
  const seconds = Math.ceil(ticks / (client.welcome?.rules.tickRate ?? 1));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds} s`;
  return seconds % 60 === 0 ? `${minutes} min` : `${minutes} min ${seconds % 60} s`;
}
