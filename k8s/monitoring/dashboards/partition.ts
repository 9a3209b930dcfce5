import { dashboard, graph, stat } from "../panels.js";
import { leader, perMinute, rate, series, sum, total } from "../promql.js";

// The weights are those of the partition lab.
const local = leader("gamegrid_players");
const remote = `2 * ${leader("gamegrid_border_players")}`;
const moves = `10 * ${rate("gamegrid_moved_players_total")}`;

const scaling = [
  graph({
    title: "Nodes",
    description: "The autoscaler should bring the live nodes to the number that is wanted.",
    queries: {
      wanted: leader("gamegrid_nodes_wanted"),
      live: leader("gamegrid_nodes"),
      "in use": leader("gamegrid_nodes_in_use"),
    },
    steps: true,
  }),
  graph({
    title: "Zones",
    description: "Zones split as crowds grow, and merge when they leave.",
    queries: { zones: leader("gamegrid_zones") },
    steps: true,
  }),
  graph({
    title: "Layout changes",
    description: "A change is aborted if a zone does not promise in time, or its node is lost.",
    unit: "cpm",
    queries: {
      splits: perMinute("gamegrid_splits_total"),
      merges: perMinute("gamegrid_merges_total"),
      aborted: perMinute("gamegrid_aborted_rebalances_total"),
    },
  }),
];

const balance = [
  graph({
    title: "Players by node",
    description: "The players in each node's zones.",
    queries: { "{{zone_node}}": sum("gamegrid_node_players", "zone_node") },
    stacked: true,
  }),
  graph({
    title: "Entities by node",
    description: "The entities in each node's zones, awake or asleep.",
    queries: { "{{zone_node}}": sum("gamegrid_node_entities", "zone_node") },
    stacked: true,
  }),
  graph({
    title: "Load by node",
    description: "The load of the node's busiest zone. By default a zone splits above 60%.",
    unit: "percentunit",
    queries: { "{{zone_node}}": `max by (zone_node) (${series("gamegrid_node_load_ratio")})` },
    trouble: 1,
  }),
];

const measures = [
  stat({
    title: "Weighted messages",
    description: "The cost per second of the present layout: the sum of the graph below.",
    unit: "cps",
    query: `${local} + ${remote} + ${moves}`,
  }),
  stat({
    title: "Players moved",
    description: "Players whom a rebalance or a drain gave to another node, in the time range.",
    query: total("gamegrid_moved_players_total"),
  }),
  stat({
    title: "Rebalances",
    description: "Layout changes in the time range. One may hold several splits and merges.",
    query: total("gamegrid_rebalances_total"),
  }),
  stat({
    title: "Peak servers",
    description: "The most nodes that held a zone at once, in the time range.",
    query: `max(max_over_time(${series("gamegrid_nodes_in_use")}[$__range]))`,
  }),
];

const costs = [
  graph({
    title: "Weighted messages",
    description:
      "A model, from where players stand: each costs 1 a second, 2 more for each other node " +
      "within reach, and 10 when a rebalance moves it.",
    unit: "cps",
    queries: { local, remote, moves },
    stacked: true,
  }),
  graph({
    title: "Border traffic",
    description: "The frames that each node's zones send to their neighbors, on any node.",
    unit: "Bps",
    queries: { "{{zone_node}}": rate("gamegrid_node_border_bytes_total", "zone_node") },
    stacked: true,
  }),
  graph({
    title: "Crossings and moves",
    description: "Entities that crossed into another zone, and players moved by a rebalance.",
    unit: "cps",
    queries: {
      crossings: rate("gamegrid_node_crossings_total"),
      moves: rate("gamegrid_moved_players_total"),
    },
  }),
];

export const partition = dashboard(
  {
    name: "partition",
    title: "Partition and scaling",
    description: "How the world is cut and spread over nodes, and what that costs.",
  },
  [
    ["Scaling", scaling],
    ["Balance", balance],
    ["Cost, in the measures of Xue and Zhang", measures, costs],
  ],
);
