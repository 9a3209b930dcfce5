// Finds players by name or key.

/** @import { Summary } from "./character.js" */
import { call } from "./api.js";
import { button } from "./ask.js";
import { closeCharacter, openCharacter, presenceOf } from "./character.js";
import { counted, find, make, reasonOf } from "./view.js";

const PAGE = 50;

const field = find("search-text", HTMLInputElement);
const results = find("results", HTMLElement);
const more = find("more", HTMLButtonElement);
const progress = find("search-note", HTMLElement);
/** Counts the searches, so that a newer one ends an older. */
let searches = 0;

find("search", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  closeCharacter();
  void search(field.value.trim(), null);
};
find("players-tab", HTMLElement).addEventListener("open", () => {
  if (searches === 0) void search("", null);
});

/**
 * Each request looks at some of the keys, so results come in while it goes on.
 * @param {string} text
 * @param {string | null} page
 */
async function search(text, page) {
  const mine = ++searches;
  if (page === null) results.replaceChildren();
  more.hidden = true;
  progress.textContent = "Searching…";
  try {
    let room = PAGE;
    do {
      /** @type {{keys: Summary[], next_page: string | null}} */
      const found = await call("list_keys", { name: text || null, page, limit: room });
      if (mine !== searches) return;
      results.append(...found.keys.map(row));
      room -= found.keys.length;
      page = found.next_page;
    } while (page !== null && room > 0);
  } catch (error) {
    if (mine === searches) progress.textContent = reasonOf(error);
    return;
  }
  const count = results.childElementCount;
  progress.textContent = count ? counted(count, "key") : "Nobody has such a name or key.";
  more.hidden = page === null;
  more.onclick = () => search(text, page);
}

/** @param {Summary} summary */
function row(summary) {
  const open = button("", () => openCharacter(summary.key));
  const state = [summary.status, presenceOf(summary)].filter(Boolean).join(" · ");
  open.append(make("b", summary.name ?? summary.key), make("span", state));
  if (summary.name) open.append(make("code", summary.key));
  return make("li", open);
}
