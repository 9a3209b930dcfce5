// The data that the coordinator serves, and what all parts of the page share.

/**
 * @typedef {{x0: number, y0: number, x1: number, y1: number}} Rect
 * @typedef {{id: number, node: string, rect: Rect, players: number, entities: number, load: number}} Zone
 * @typedef {{rect: Rect, zone: number | null, children: Tree[]}} Tree
 * @typedef {[number, number]} Point
 * @typedef {{zone: number, players: Point[], others: Point[]}} Dots
 * @typedef {{kind: string} & Record<"entities" | "state_bytes" | "step_seconds_per_second" | "client_bytes_per_second", number>} Kind
 *
 * @typedef {object} Status
 * @property {string} game
 * @property {string} state
 * @property {number} tick
 * @property {number} gvt
 * @property {number} players
 * @property {number} entities
 * @property {number} nodes_wanted
 * @property {{name: string, slots: number, draining: boolean, drained: boolean}[]} nodes
 * @property {{name: string, clients: number}[]} gateways
 * @property {Zone[]} zones
 * @property {Tree | null} tree
 * @property {Record<"splits" | "merges" | "crossings" | "rollbacks" | "failovers" | "skipped_ticks", number>} totals
 * @property {string[]} holdups
 * @property {number} set_aside
 * @property {number} undeliverable
 * @property {Kind[]} kinds
 * @property {string | null} logins_refused
 *
 * @typedef {object} View
 * @property {Status} status
 * @property {Dots[]} dots
 * @property {{serial: number, kind: string, text: string, unix_ms: number}[]} events
 * @property {number} leads_since_unix_ms
 * @property {number | null} split_players
 * @property {number} split_load
 * @property {string | null} game_url
 */

/**
 * A node keeps its colour for as long as it lives.
 * @param {string} node
 */
export function colorOf(node) {
  const index = colorIndexes.get(node);
  return index === undefined ? LOST_NODE_COLOR : PALETTE[index % PALETTE.length];
}

/** @param {Status} status */
export function assignColors(status) {
  const names = new Set(status.nodes.map((node) => node.name));
  for (const name of colorIndexes.keys()) {
    if (!names.has(name)) colorIndexes.delete(name);
  }
  const taken = new Set(colorIndexes.values());
  let index = 0;
  for (const name of names) {
    if (colorIndexes.has(name)) continue;
    while (taken.has(index)) index += 1;
    colorIndexes.set(name, index++);
  }
}

/**
 * How near a zone is to splitting: it does so above 1.
 * @param {Zone} zone
 * @param {View} view
 */
export function pressureOf(zone, view) {
  return view.split_players ? zone.players / view.split_players : zone.load / view.split_load;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${formatted(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} count */
export function formatted(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(share * 100)}%`;
}

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return element;
}

/**
 * Returns whether that is a change. An unchanged text keeps its selection.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  const element = find(id, HTMLElement);
  const isNew = element.textContent !== text;
  if (isNew) element.textContent = text;
  return isNew;
}

/**
 * A string among the children is text, and never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(Node | string)[]} children
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @param {number} unixMs */
export function timeOf(unixMs) {
  return new Date(unixMs).toLocaleTimeString("en-GB");
}

/** @param {number} unixMs */
export function dateOf(unixMs) {
  return new Date(unixMs).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : "something went wrong";
}

const PALETTE = [
  "#4cc9f0",
  "#ffb454",
  "#b794ff",
  "#5ee6a8",
  "#ff7eb6",
  "#f2e863",
  "#7c9bff",
  "#ff8a65",
  "#45ddd3",
  "#b5e061",
  "#e58bf5",
  "#d9b99b",
];
const LOST_NODE_COLOR = "#77839a";

/** @type {Map<string, number>} */
const colorIndexes = new Map();
