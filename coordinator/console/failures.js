// Set-aside entities and undeliverable letters.

import { call, command } from "./api.js";
import { ask, button } from "./ask.js";
import { openCharacter } from "./character.js";
import { counted, dateOf, find, formatted, make, reasonOf, setText } from "./view.js";

/**
 * @typedef {{id: string, key: string | null, reason: string, incident: string | null}} Failure
 * @typedef {Failure & {tick: number, letter: number | null}} SetAside
 * @typedef {Failure & {unix_ms: number, contents: string}} Letter
 */

const list = find("failures", HTMLElement);
const more = find("more-failures", HTMLButtonElement);
const panel = find("failures-tab", HTMLElement);
/** The ids on show that can be retried. */
let retriable = /** @type {string[]} */ ([]);
let loads = 0;

panel.addEventListener("open", () => void load(null));
find("retry-all", HTMLElement).onclick = () => {
  const ids = retriable;
  ask({
    title: `Retry ${counted(ids.length, "failure")}?`,
    text: "Entities return to the world with their mail, and letters are mailed again.",
    verb: "Retry",
    async act() {
      try {
        for (const id of ids) await command("retry", { id });
      } finally {
        void load(null);
      }
      return "They are on their way back.";
    },
  });
};

/** @param {number} count */
export function showFailureCount(count) {
  const isNews = setText("failure-count", count ? formatted(count) : "");
  if (isNews && !panel.hidden) void load(null);
}

/** @param {string | null} page */
async function load(page) {
  const mine = ++loads;
  /** @type {{set_aside: SetAside[], undeliverable: Letter[], next_page: string | null} | string} */
  const found = await call("list_failures", { page }).catch(reasonOf);
  if (mine !== loads) return;
  if (typeof found === "string") {
    setText("failures-note", found);
    return;
  }
  if (page === null) {
    list.replaceChildren();
    retriable = [];
  }
  list.append(...found.set_aside.map(entityRow), ...found.undeliverable.map(letterRow));
  retriable = [
    ...retriable,
    ...[...found.set_aside, ...found.undeliverable.filter(holdsMail)].map((it) => it.id),
  ];
  setText("failures-note", list.childElementCount ? "" : "Nothing has failed.");
  find("retry-all", HTMLElement).hidden = retriable.length < 2;
  more.hidden = found.next_page === null;
  more.onclick = () => load(found.next_page);
}

/** @param {SetAside} entity */
function entityRow(entity) {
  const { id, key, tick, letter } = entity;
  const retry = "It returns to the world with its unread mail.";
  const leaveOut = "It returns to the world. The letter on which it failed becomes undeliverable.";
  const discard =
    "Its state is deleted, its mail becomes undeliverable, and its key starts afresh.";
  return row(entity, `set aside in tick ${formatted(tick)}`, [
    button("Show", () => openCharacter(key ?? id)),
    settle(entity, "Retry", retry, "retry"),
    ...(letter === null
      ? []
      : [settle(entity, "Retry without its letter", leaveOut, "retry", true)]),
    settle(entity, "Discard", discard, "discard"),
  ]);
}

/** @param {Letter} letter */
function letterRow(letter) {
  const discard = settle(letter, "Discard", "It is deleted for good.", "discard");
  if (!holdsMail(letter)) return row(letter, "a damaged row", [discard]);
  const retry = settle(letter, "Retry", "It is mailed again.", "retry");
  const item = row(letter, `a letter of ${dateOf(letter.unix_ms)}`, [retry, discard]);
  item.insertBefore(make("code", letter.contents), item.lastChild);
  return item;
}

/** @param {Letter} letter */
function holdsMail(letter) {
  return letter.contents !== "null";
}

/**
 * @param {Failure} failure
 * @param {string} what
 * @param {HTMLElement[]} buttons
 */
function row({ id, key, reason, incident }, what, buttons) {
  const facts = incident ? `${what} · incident ${incident}` : what;
  return make(
    "li",
    make("b", key || id),
    make("span", facts),
    make("p", reason),
    make("div", ...buttons),
  );
}

/**
 * @param {Failure} failure
 * @param {string} verb
 * @param {string} text
 * @param {"retry" | "discard"} name
 */
function settle({ id, key }, verb, text, name, without_letter = false) {
  const act = async () => {
    await command(name, { id, without_letter });
    void load(null);
    return name === "retry" ? "It is on its way back." : "It is deleted.";
  };
  const destroys = name === "discard";
  return button(verb, () => ask({ title: `${verb}: ${key || id}?`, text, verb, destroys, act }));
}
