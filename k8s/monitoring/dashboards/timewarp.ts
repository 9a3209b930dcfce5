import { dashboard, graph, heatmap, percentiles } from "../panels.js";
import { leader, quantile, rate, ratio } from "../promql.js";

const rollbacks = [
  graph({
    title: "Rollbacks by cause",
    description: "What changed the past: a neighbor's frame, an input, or an entity's arrival.",
    unit: "cps",
    queries: { "{{cause}}": rate("gamegrid_node_rollbacks_total", "cause") },
    stacked: true,
  }),
  graph({
    title: "Depth by cause, p99",
    description: "How many ticks behind the zone's head a rollback began.",
    queries: { "{{cause}}": quantile(0.99, "gamegrid_node_rollback_depth_ticks", "cause") },
  }),
  heatmap({
    title: "Depth",
    description: "Rollbacks by their depth in ticks. Players notice the deep ones.",
    histogram: "gamegrid_node_rollback_depth_ticks",
  }),
];

const cost = [
  graph({
    title: "Steps",
    description: "A rollback runs again only the steps that the change could have reached.",
    unit: "cps",
    queries: {
      first: rate("gamegrid_node_steps_total"),
      redone: rate("gamegrid_node_redone_steps_total"),
    },
    stacked: true,
  }),
  graph({
    title: "Redone steps by node",
    description: "Steps that ran again, as a share of those that ran for the first time.",
    unit: "percentunit",
    queries: {
      "{{zone_node}}": ratio(
        rate("gamegrid_node_redone_steps_total", "zone_node"),
        rate("gamegrid_node_steps_total", "zone_node"),
      ),
    },
  }),
  graph({
    title: "Frames",
    description: "A missing frame is guessed. A revised one is Time Warp's anti-message.",
    unit: "cps",
    queries: {
      guessed: rate("gamegrid_node_guessed_frames_total"),
      revised: rate("gamegrid_node_revised_frames_total"),
    },
  }),
];

const ages = [
  graph({
    title: "Age of frames",
    description: "From when a tick was due until its frame came. Beyond a tick it is guessed.",
    unit: "s",
    queries: {
      ...percentiles("gamegrid_node_frame_age_seconds"),
      "one tick": leader("gamegrid_tick_length_seconds"),
    },
  }),
  graph({
    title: "Age of inputs",
    description: "From when the tick that a player saw was due until its input reached the zone.",
    unit: "s",
    queries: percentiles("gamegrid_node_input_age_seconds"),
  }),
  graph({
    title: "Commit lag",
    description: "Ticks that can still be rolled back. At 40 the zones wait.",
    queries: { ticks: leader("gamegrid_commit_lag_ticks") },
    trouble: 40,
  }),
];

const spreads = [
  heatmap({
    title: "Frames by age",
    description: "A band that rises shows a slow link, or a node that is short of processor time.",
    unit: "s",
    histogram: "gamegrid_node_frame_age_seconds",
  }),
  heatmap({
    title: "Inputs by age",
    description: "The game's input policy decides what becomes of those that miss their tick.",
    unit: "s",
    histogram: "gamegrid_node_input_age_seconds",
  }),
  graph({
    title: "Late and superseded inputs",
    description: "A late input is applied in a later tick, rolled back for, or dropped.",
    unit: "cps",
    queries: {
      "{{outcome}}": rate("gamegrid_node_late_inputs_total", "outcome"),
      superseded: rate("gamegrid_node_superseded_inputs_total"),
    },
  }),
];

export const timewarp = dashboard(
  {
    name: "timewarp",
    title: "Time Warp",
    description: "How often zones guess wrong, why, and what the repairs cost.",
  },
  [
    ["Rollbacks", rollbacks, cost],
    ["Game time difference", ages, spreads],
  ],
);
