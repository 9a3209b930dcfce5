import { dashboard, graph, stat } from "../panels.js";
import { leader, perMinute, quantile, rate, ratio, series, sum } from "../promql.js";

const connections = sum("gamegrid_gateway_connections");
const overWebTransport = sum("gamegrid_gateway_webtransport_connections");
const sent = rate("gamegrid_gateway_sent_bytes_total");

const headlines = [
  stat({
    title: "Gateways",
    description: "Gateways that answer Prometheus.",
    query: `sum(${series("up", 'role="gateway"')})`,
  }),
  stat({
    title: "Threads",
    description: "The threads that serve clients, in all gateways.",
    query: sum("gamegrid_gateway_threads"),
  }),
  stat({
    title: "Connections",
    description: "Open WebSockets and WebTransport sessions.",
    query: connections,
  }),
  stat({
    title: "Sent",
    description: "Payload to all clients, without WebSocket, TLS and TCP headers.",
    unit: "Bps",
    query: sent,
  }),
  stat({
    title: "World full",
    description: "1 while new logins are refused, because a zone is overloaded and cannot split.",
    query: leader("gamegrid_refusing_logins"),
    trouble: 1,
  }),
];

const clients = [
  graph({
    title: "Connections by gateway",
    description:
      "A new gateway takes a share at once if it has a region, and otherwise fills slowly.",
    queries: { "{{pod}}": sum("gamegrid_gateway_connections", "pod") },
    stacked: true,
  }),
  graph({
    title: "Logins and resumes",
    description: "A resume is a login that goes on over a new connection.",
    unit: "cpm",
    queries: {
      logins: perMinute("gamegrid_gateway_logins_total"),
      resumes: perMinute("gamegrid_gateway_resumes_total"),
    },
  }),
  graph({
    title: "Moves",
    description:
      "Players that went to the gateway of their region or to WebTransport, and those that failed to reach their region.",
    unit: "cpm",
    queries: {
      arrived: perMinute("gamegrid_gateway_moves_total"),
      failed: perMinute("gamegrid_gateway_failed_moves_total"),
    },
  }),
];

const ends = [
  graph({
    title: "Closes",
    description: "Connections that a gateway closed, by the reason that the client was given.",
    unit: "cpm",
    queries: { "{{reason}}": perMinute("gamegrid_gateway_closes_total", "reason") },
    stacked: true,
  }),
  graph({
    title: "Refusals",
    description: "Connections that were refused before they became WebSockets.",
    unit: "cpm",
    queries: { "{{reason}}": perMinute("gamegrid_gateway_refusals_total", "reason") },
    stacked: true,
  }),
];

const traffic = [
  graph({
    title: "Client traffic",
    description: "Payload to and from all clients.",
    unit: "Bps",
    queries: { sent, received: rate("gamegrid_gateway_received_bytes_total") },
  }),
  graph({
    title: "Traffic per client",
    description: "The mean payload that one client is sent.",
    unit: "Bps",
    queries: { sent: ratio(sent, connections) },
  }),
  graph({
    title: "Updates and inputs per client",
    description: "A client that keeps up gets one update a tick.",
    unit: "cps",
    queries: {
      updates: ratio(rate("gamegrid_gateway_updates_total"), connections),
      inputs: ratio(rate("gamegrid_gateway_inputs_total"), connections),
    },
  }),
];

const lost = rate("gamegrid_gateway_lost_datagrams_total");
const datagrams = [
  graph({
    title: "Transport in use",
    description:
      "Where WebTransport is offered, a client stays on WebSocket if it lacks it or its UDP is blocked.",
    queries: { WebSocket: `${connections} - ${overWebTransport}`, WebTransport: overWebTransport },
    stacked: true,
  }),
  graph({
    title: "Datagram loss",
    description:
      "The share of the datagrams to clients that they reported missing, or 0 if there are none.",
    unit: "percentunit",
    queries: {
      lost: `${lost} / clamp_min(${rate("gamegrid_gateway_datagrams_total")}, 1)`,
    },
  }),
  graph({
    title: "NACKs and repairs",
    description:
      "Reports of a new loss, and the tracks sent again for them. An obsolete track is not.",
    unit: "cps",
    queries: {
      NACKs: rate("gamegrid_gateway_nacks_total"),
      "repaired tracks": rate("gamegrid_gateway_repaired_tracks_total"),
    },
  }),
];

const strain = [
  graph({
    title: "Round time, p99",
    description: "The time to build and write one round of messages. Near a tick, add gateways.",
    unit: "s",
    queries: { "{{pod}}": quantile(0.99, "gamegrid_gateway_round_seconds", "pod") },
  }),
  graph({
    title: "Entities in view",
    description: "The entities that each gateway follows for its players.",
    queries: { "{{pod}}": sum("gamegrid_gateway_entities", "pod") },
  }),
  graph({
    title: "Deferred and missed",
    description:
      "Records that a client's byte budget put off, feeds that came out of order, and gaps in a client's topics.",
    unit: "cps",
    queries: {
      "deferred records": rate("gamegrid_gateway_deferred_records_total"),
      "publication gaps": rate("gamegrid_gateway_publication_gaps_total"),
      "missed feeds": rate("gamegrid_gateway_missed_feeds_total"),
    },
  }),
];

export const gateways = dashboard(
  {
    name: "gateways",
    title: "Gateways",
    description: "Clients' connections and traffic, and whether the gateways keep up.",
  },
  [
    ["Clients", headlines, clients, ends],
    ["Traffic", traffic],
    ["WebTransport", datagrams],
    ["Strain", strain],
  ],
);
