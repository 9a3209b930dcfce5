// One character: its state, and what an operator can do to it.
//
// A state is only ever a text here. Parsed, its large numbers would be rounded.

import { call, command } from "./api.js";
import { ask, button, textField } from "./ask.js";
import { showPast } from "./past.js";
import { openTab } from "./tabs.js";
import { dateOf, find, formatted, make, reasonOf, setText } from "./view.js";

/**
 * @typedef {{key: string, status: string, name: string | null, online: boolean, seen_unix_ms: number | null}} Summary
 * @typedef {{layer: number, x: number, y: number, z: number}} Position
 * @typedef {{id: string, key: string | null, status: string, tick: number, pos: Position, state_json: string}} Entity
 * @typedef {{entity: Entity, summary: Summary | null, name: string | null}} Card
 * @typedef {Entity & {key: string, title: string}} Character
 */

const REFRESH_MS = 1000;
const HOUR_MS = 3_600_000;
const BAN_HOURS = { "An hour": 1, "A day": 24, "A week": 168, "30 days": 720, "For good": 0 };

const panel = find("character", HTMLElement);
/** @type {Character | null} */
let shown = null;
/** Counts the characters that were opened or closed, so that a late answer is dropped. */
let visits = 0;

find("back", HTMLElement).onclick = closeCharacter;
const actions = { Edit: edit, Send: send, Kick: kick, Ban: ban, Unban: unban, Erase: erase };
find("actions", HTMLElement).append(
  ...Object.entries(actions).map(([label, action]) => button(label, () => shown && action(shown))),
);

/** The character that the page shows. */
export function current() {
  return shown;
}

/** @param {string} name A key or an id. */
export async function openCharacter(name) {
  closeCharacter();
  const mine = visits;
  openTab("players");
  panel.hidden = false;
  panel.scrollIntoView({ block: "nearest" });
  setText("character-name", name);
  for (let is_refresh = false; mine === visits; is_refresh = true) {
    if (!document.hidden && panel.checkVisibility()) {
      /** @type {Card | string} */
      const card = await call("entity", { name: shown?.key ?? name, is_refresh }).catch(reasonOf);
      if (mine !== visits) return;
      setText("character-error", typeof card === "string" ? card : "");
      if (typeof card !== "string") show(card);
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

export function closeCharacter() {
  visits += 1;
  shown = null;
  panel.hidden = find("character-body", HTMLElement).hidden = true;
  for (const id of ["character-key", "character-facts", "character-error"]) setText(id, "");
}

/** @param {Summary} summary */
export function presenceOf({ online, seen_unix_ms }) {
  return online ? "online" : seen_unix_ms ? `seen ${dateOf(seen_unix_ms)}` : "";
}

/**
 * Only the fields that differ from the state on show are written, so a character can play on.
 * @param {Character} character
 * @param {string} draft
 */
export function edit({ key, title, pos, state_json }, draft = state_json) {
  const state = Object.assign(make("textarea", draft), { spellcheck: false, rows: 18 });
  const place = Object.assign(make("input"), {
    placeholder: `${pos.x}, ${pos.y}, ${pos.layer}`,
    pattern: String.raw` *\d+ *, *\d+ *(, *\d+ *)?`,
  });
  ask({
    title: `Edit ${title}`,
    text: "The fields that you change are overwritten. The others stay as the game has them.",
    verb: "Save",
    destroys: true,
    fields: { State: state, "Move to x, y, layer": place },
    act() {
      const [x, y, layer = 0] = place.value.split(",").map(Number);
      const pos = place.value ? { x, y, layer } : null;
      return put("put", { key, pos, state_json: state.value, base_json: state_json });
    },
  });
}

/**
 * @param {"put" | "put_back"} name
 * @param {object} body
 */
export async function put(name, body) {
  /** @type {{tick: number | null}} */
  const { tick } = await command(name, body);
  return tick === null
    ? "The change waits for its next step."
    : `Changed by tick ${formatted(tick)}.`;
}

/** @param {Card} card */
function show({ entity, summary, name }) {
  const { status, pos, tick } = entity;
  const key = entity.key ?? entity.id;
  const isFirst = shown === null;
  shown = { ...entity, key, title: name ?? key };
  const place = `at ${pos.x}, ${pos.y}${pos.layer ? ` on layer ${pos.layer}` : ""}`;
  const facts = [status, summary && presenceOf(summary), place, `tick ${formatted(tick)}`];
  setText("character-name", shown.title);
  setText("character-key", name ? key : "");
  setText("character-facts", facts.filter(Boolean).join(" · "));
  setText("character-state", entity.state_json);
  find("actions", HTMLElement).hidden = entity.key === null;
  find("character-body", HTMLElement).hidden = false;
  if (isFirst) showPast(key);
}

/** @param {Character} character */
function send({ key, title }) {
  const text = textField("");
  ask({
    title: `Send a command to ${title}`,
    text: "The game gets it as Event::Admin, and can answer.",
    verb: "Send",
    fields: { Command: text },
    async act() {
      /** @type {{outcome: string, answer: string | null, refusal: string | null}} */
      const sent = await command("send", { key, text: text.value, wait_millis: 3000 });
      return sent.answer ?? sent.refusal ?? `The command is ${sent.outcome}.`;
    },
  });
}

/** @param {Character} character */
function kick({ key, title }) {
  const reason = textField("an operator ended the login");
  ask({
    title: `Kick ${title}?`,
    text: "The login ends. The player can log in again.",
    verb: "Kick",
    destroys: true,
    fields: { "What the player is told": reason },
    act: () => command("kick", { key, reason: reason.value }).then(() => `${title} is kicked.`),
  });
}

/** @param {Character} character */
function ban({ key, title }) {
  const reason = textField("an operator has banned this player");
  const length = make(
    "select",
    ...Object.entries(BAN_HOURS).map(([it, n]) => new Option(it, `${n}`)),
  );
  ask({
    title: `Ban ${title}?`,
    text: "The login ends, and further ones are refused.",
    verb: "Ban",
    destroys: true,
    fields: { "What the player is told": reason, "How long": length },
    async act() {
      const end = Number(length.value) ? { ForMillis: Number(length.value) * HOUR_MS } : null;
      await command("ban", { key, reason: reason.value, end });
      return `${title} is banned.`;
    },
  });
}

/** @param {Character} character */
function unban({ key, title }) {
  ask({
    title: `Lift the ban of ${title}?`,
    text: "The player can then log in again.",
    verb: "Unban",
    act: () => command("unban", { key }).then(() => `${title} can log in again.`),
  });
}

/** @param {Character} character */
function erase({ key, title }) {
  ask({
    title: `Erase ${title} for good?`,
    text: `This deletes the state, the mail, the ban and the row of ${key}.`,
    verb: "Erase",
    destroys: true,
    async act() {
      /** @type {{is_done: boolean}} */
      const { is_done } = await command("erase", { key });
      find("search", HTMLFormElement).requestSubmit();
      return is_done ? `${title} is erased.` : `${title} is erased at its next step.`;
    },
  });
}
