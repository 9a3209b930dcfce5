// The figures, the leaf list, the nodes and the events. Whatever the server says is set as text.

/** @import { View } from "./view.js" */
import { colorOf, counted, find, formatted, percent, pressureOf } from "./view.js";

const MAX_NOTICES = 4;

/** @param {View} view */
export function showPanels(view) {
  const { status } = view;
  const { totals } = status;
  document.title = `${status.game} · gamegrid console`;
  const splitsAt = view.split_players
    ? counted(view.split_players, "player")
    : `${percent(view.split_load)} load`;
  const texts = {
    game: status.game,
    players: formatted(status.players),
    entities: formatted(status.entities),
    zones: formatted(status.zones.length),
    tick: formatted(status.tick),
    lag: counted(Math.max(0, status.tick - status.gvt), "tick"),
    splits: formatted(totals.splits),
    merges: formatted(totals.merges),
    crossings: formatted(totals.crossings),
    rollbacks: formatted(totals.rollbacks),
    failovers: formatted(totals.failovers),
    skipped: formatted(totals.skipped_ticks),
    legend: `bright dots are players · a zone splits above ${splitsAt}`,
    capacity:
      `${status.nodes.length} up · ${status.nodes_wanted} wanted · ` +
      counted(status.gateways.length, "gateway"),
  };
  for (const [id, text] of Object.entries(texts)) {
    const element = find(id, HTMLElement);
    if (element.textContent !== text) element.textContent = text;
  }
  showState(status.state);
  showNotices([
    ...(status.state === "stopped" ? ["the world is saved; `admin start` starts it again"] : []),
    ...(status.logins_refused ? [`logins are refused: ${status.logins_refused}`] : []),
    ...status.holdups,
  ]);
  showGameLink(view.game_url);
  showLeaves(view);
  showNodes(view);
  showEvents(view);
}

/** @param {string} reason */
export function showOffline(reason) {
  showState("offline");
  showNotices([reason]);
}

/** @param {string} state */
function showState(state) {
  const element = find("state", HTMLElement);
  if (element.textContent !== state) element.textContent = element.dataset.state = state;
}

/** @param {string[]} notices */
function showNotices(notices) {
  const shown = notices.slice(0, MAX_NOTICES);
  if (notices.length > shown.length) shown.push(`and ${notices.length - shown.length} more`);
  const list = find("notices", HTMLElement);
  list.replaceChildren(...shown.map((notice) => make("li", notice)));
  list.hidden = shown.length === 0;
}

/** @param {string | null} url */
function showGameLink(url) {
  const link = find("play", HTMLAnchorElement);
  link.hidden = !/^https?:\/\//.test(url ?? "");
  if (url && !link.hidden) link.href = url;
}

/** @param {View} view */
function showLeaves({ status }) {
  const items = status.zones.map((zone) => {
    const item = make("li", make("div", make("b", `#${zone.id}`), formatted(zone.players)));
    item.style.setProperty("--color", colorOf(zone.node));
    return item;
  });
  find("leaves", HTMLElement).replaceChildren(...items);
}

/** @param {View} view */
function showNodes(view) {
  const items = view.status.nodes.map((node) => {
    const zones = view.status.zones.filter((zone) => zone.node === node.name);
    const pressure = zones.reduce((sum, zone) => sum + pressureOf(zone, view), 0) / node.slots;
    const use = zones.length ? `${zones.length} of ${counted(node.slots, "slot")}` : "spare";
    const note = make("span", node.draining ? "draining" : use);
    const item = make("li", make("b", node.name), note, make("i"));
    item.style.setProperty("--color", colorOf(node.name));
    item.style.setProperty("--fill", percent(Math.min(pressure, 1)));
    return item;
  });
  find("nodes", HTMLElement).replaceChildren(...items);
}

/**
 * Rows that are still there stay as they are, so that only new ones fade in.
 * @param {View} view
 */
function showEvents({ events }) {
  const list = find("events", HTMLElement);
  const keys = events.map((event) => `${event.serial} ${event.text}`);
  const rows = new Map([...list.querySelectorAll("li")].map((row) => [row.dataset.key ?? "", row]));
  for (const [key, row] of rows) {
    if (!keys.includes(key)) row.remove();
  }
  events.forEach((event, index) => {
    if (rows.has(keys[index])) return;
    const row = make("li", make("b", event.kind), make("span", event.text));
    Object.assign(row.dataset, { key: keys[index], kind: event.kind });
    list.insertBefore(row, list.children[index] ?? null);
  });
}

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {(Node | string)[]} children
 */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}
