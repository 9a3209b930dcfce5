import { dashboard, graph, percentiles, stat } from "../panels.js";
import { leader, perMinute, rate, series, sum, total } from "../promql.js";

const tickLength = leader("gamegrid_tick_length_seconds");

const headlines = [
  stat({
    title: "State",
    description: "Starting, running, paused, stopping or stopped, as in `admin status`.",
    query: `max by (state) (${series("gamegrid_world_state")}) > 0`,
    named: "{{state}}",
  }),
  stat({
    title: "Players",
    description: "Players whose entity is in the world.",
    query: leader("gamegrid_players"),
  }),
  stat({
    title: "Zones",
    description: "Zones in the present layout.",
    query: leader("gamegrid_zones"),
  }),
  stat({
    title: "Busiest zone",
    description: "The share of each tick for which the busiest zone works.",
    unit: "percentunit",
    query: `max(${series("gamegrid_node_load_ratio")})`,
    trouble: 0.9,
  }),
  stat({
    title: "Failovers",
    description: "Zones that were restored after their node was lost, in the time range.",
    query: total("gamegrid_failovers_total"),
    trouble: 0.5,
  }),
  stat({
    title: "Set aside",
    description: "Entities on which game code failed. They wait in the store for an operator.",
    query: leader("gamegrid_set_aside_entities"),
    trouble: 1,
  }),
];

const population = [
  graph({
    title: "Population",
    description: "Entities include players, and exclude those that are parked in the store.",
    queries: { players: leader("gamegrid_players"), entities: leader("gamegrid_entities") },
  }),
  graph({
    title: "Committed ticks",
    description: "Below the game's tick rate, the whole world runs slow or stands still.",
    unit: "cps",
    queries: { committed: rate("gamegrid_committed_ticks_total"), due: `1 / ${tickLength}` },
  }),
  graph({
    title: "Commit lag",
    description: "Ticks that are executed and not yet committed. At 40 the zones wait.",
    queries: { ticks: leader("gamegrid_commit_lag_ticks") },
    trouble: 40,
  }),
];

const work = [
  graph({
    title: "Tick time",
    description: "The processor time of a zone's tick. It must stay under the tick's length.",
    unit: "s",
    queries: percentiles("gamegrid_node_tick_seconds"),
  }),
  graph({
    title: "Load by node",
    description: "The share of each tick for which the node's busiest zone works.",
    unit: "percentunit",
    queries: { "{{zone_node}}": `max by (zone_node) (${series("gamegrid_node_load_ratio")})` },
    trouble: 1,
  }),
  graph({
    title: "Skipped ticks",
    description: "An overloaded zone skips ticks, and time runs slower for its players.",
    unit: "cps",
    queries: { "{{zone_node}}": rate("gamegrid_node_skipped_ticks_total", "zone_node") },
  }),
];

const store = [
  graph({
    title: "Store latency",
    description: "The time until the store answers a zone's write. Commit waits for it.",
    unit: "s",
    queries: percentiles("gamegrid_node_append_seconds"),
  }),
  graph({
    title: "Letters",
    description: "Only the store's disk limits these. Undeliverable ones count up to 1,000.",
    queries: {
      unread: leader("gamegrid_unread_letters"),
      undeliverable: leader("gamegrid_undeliverable_letters"),
    },
    steps: true,
  }),
  graph({
    title: "Calls to services",
    description: "The game's calls to outside services, by the reply that they got.",
    unit: "cps",
    queries: { "{{result}}": rate("gamegrid_node_calls_total", "result") },
    stacked: true,
  }),
];

const cluster = [
  graph({
    title: "Processes",
    description: "Processes that answer Prometheus. Exactly one coordinator should lead.",
    queries: { "{{role}}": sum("up", "role"), leaders: sum("gamegrid_coordinator_leader") },
    steps: true,
  }),
  graph({
    title: "Failures",
    description: "Links also break when a process ends in good order.",
    unit: "cpm",
    queries: {
      failovers: perMinute("gamegrid_failovers_total"),
      "fenced zones": perMinute("gamegrid_node_fenced_zones_total"),
      "failed store calls": perMinute("gamegrid_node_store_failures_total"),
      "broken links": perMinute("gamegrid_link_breaks_total"),
    },
  }),
  graph({
    title: "Dropped parcels",
    description: "Messages between roles that were dropped. What matters is sent again.",
    unit: "cps",
    queries: {
      "{{reason}}": rate("gamegrid_link_dropped_parcels_total", "reason"),
      "full inbox": rate("gamegrid_node_dropped_parcels_total"),
    },
  }),
];

export const overview = dashboard(
  {
    name: "overview",
    title: "World overview",
    description: "Whether the world runs, keeps its pace, and reaches its store.",
  },
  [
    ["World", headlines, population],
    ["Zones", work],
    ["Store and services", store],
    ["Cluster", cluster],
  ],
);
