// The figures, the leaf list, the nodes, the kinds and the events. Whatever the server says is set as text.

/** @import { View } from "./view.js" */
import { command } from "./api.js";
import { ask, button } from "./ask.js";
import {
  colorOf,
  counted,
  dateOf,
  find,
  formatted,
  make,
  percent,
  pressureOf,
  setText,
  timeOf,
} from "./view.js";

const MAX_NOTICES = 4;
const KINDS_MS = 1000;

let kindsShownAt = -Infinity;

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
    since: `Since ${dateOf(view.leads_since_unix_ms)}, when this coordinator took the lead`,
    legend: `bright dots are players: click one · a zone splits above ${splitsAt}`,
    capacity:
      `${status.nodes.length} up · ${status.nodes_wanted} wanted · ` +
      counted(status.gateways.length, "gateway"),
  };
  for (const [id, text] of Object.entries(texts)) setText(id, text);
  showState(status.state);
  showNotices([
    ...(status.state === "stopped" ? ["the world is saved; `admin start` starts it again"] : []),
    ...(status.logins_refused ? [`logins are refused: ${status.logins_refused}`] : []),
    ...status.holdups,
  ]);
  showGameLink(view.game_url);
  showLeaves(view);
  showNodes(view);
  showKinds(view);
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

/**
 * A node keeps its row, so that a click on its button is not lost.
 * @param {View} view
 */
function showNodes(view) {
  const list = find("nodes", HTMLElement);
  const rows = new Map([...list.querySelectorAll("li")].map((row) => [row.dataset.name, row]));
  const items = view.status.nodes.map((node) => {
    const zones = view.status.zones.filter((zone) => zone.node === node.name);
    const pressure = zones.reduce((sum, zone) => sum + pressureOf(zone, view), 0) / node.slots;
    const use = zones.length ? `${zones.length} of ${counted(node.slots, "slot")}` : "spare";
    const item = rows.get(node.name) ?? nodeRow(node.name);
    rows.delete(node.name);
    const [, note, drain] = item.children;
    note.textContent = node.drained ? "drained" : node.draining ? "draining" : use;
    drain.toggleAttribute("disabled", node.draining);
    item.style.setProperty("--color", colorOf(node.name));
    item.style.setProperty("--fill", percent(Math.min(pressure, 1)));
    return item;
  });
  const isSame =
    items.length === list.children.length && items.every((it, at) => it === list.children[at]);
  if (!isSame) list.replaceChildren(...items);
}

/** @param {string} node */
function nodeRow(node) {
  const drain = button("Drain", () =>
    ask({
      title: `Drain ${node}?`,
      text: "Its zones move to other nodes, and it takes no more until it is restarted.",
      verb: "Drain",
      destroys: true,
      act: () => command("drain", { node }).then(() => `The zones of ${node} are moving.`),
    }),
  );
  const row = make("li", make("b", node), make("span"), drain, make("i"));
  row.dataset.name = node;
  return row;
}

/** @param {View} view */
function showKinds({ status }) {
  if (performance.now() < kindsShownAt + KINDS_MS) return;
  kindsShownAt = performance.now();
  const rows = status.kinds.map((it) => {
    const core = `${(it.step_seconds_per_second * 100).toFixed(2)}%`;
    const counts = [it.entities, it.state_bytes, it.client_bytes_per_second];
    const cells = [it.kind, core, ...counts.map((count) => formatted(Math.round(count)))];
    return make("tr", ...cells.map((cell) => make("td", cell)));
  });
  find("kinds", HTMLElement).replaceChildren(...rows);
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
    const time = Object.assign(make("time", timeOf(event.unix_ms)), {
      title: dateOf(event.unix_ms),
    });
    const row = make("li", time, make("b", event.kind), make("span", event.text));
    Object.assign(row.dataset, { key: keys[index], kind: event.kind });
    list.insertBefore(row, list.children[index] ?? null);
  });
}
