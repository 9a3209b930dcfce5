import { dashboard, graph } from "../panels.js";
import { series } from "../promql.js";

/** The maximum, because two coordinators can both lead for a moment. */
const byKind = (gauge: string) => `max by (kind) (${series(`gamegrid_kind_${gauge}`)})`;
/** It has a gap for a kind that has none. */
const each = (total: string, count: string) => `${byKind(total)} / (${byKind(count)} > 0)`;

const steps = [
  graph({
    title: "Step time",
    description: "The share of one core that the steps of each kind take, over all zones.",
    unit: "percentunit",
    queries: { "{{kind}}": byKind("step_cores") },
    stacked: true,
  }),
  graph({
    title: "Steps",
    description: "With those that run again in a rollback. An entity that sleeps takes none.",
    unit: "cps",
    queries: { "{{kind}}": byKind("steps_per_second") },
    stacked: true,
  }),
  graph({
    title: "Time of one step",
    description: "The game's code, and copying and hashing the state.",
    unit: "s",
    queries: { "{{kind}}": each("step_cores", "steps_per_second") },
  }),
];

const sizes = [
  graph({
    title: "Entities",
    description: "Those in the world. A count that only rises is a kind that never despawns.",
    queries: { "{{kind}}": byKind("entities") },
    stacked: true,
  }),
  graph({
    title: "Size of one state",
    description: "The mean. A step copies and hashes it, and it may have up to 64 KiB.",
    unit: "bytes",
    queries: { "{{kind}}": each("state_bytes", "entities") },
  }),
  graph({
    title: "Bytes to clients",
    description: "What all clients are sent of each kind, without emits and publications.",
    unit: "Bps",
    queries: { "{{kind}}": byKind("client_bytes_per_second") },
    stacked: true,
  }),
];

export const entities = dashboard(
  {
    name: "entities",
    title: "Entities by kind",
    description: "Which kinds of entity take the time, the memory and the bandwidth.",
  },
  [
    ["Time", steps],
    ["Size", sizes],
  ],
);
