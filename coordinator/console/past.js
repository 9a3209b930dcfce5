// A character's past: the steps that changed it, newest first, and its state at any tick.

import { call } from "./api.js";
import { ask, button } from "./ask.js";
import { current, edit, put } from "./character.js";
import { find, formatted, make, reasonOf, setText, timeOf } from "./view.js";

/**
 * @typedef {{field: string, from: string | null, to: string | null}} Change
 * @typedef {{tick: number, unix_ms: number, events: string[], changes: Change[], sent: string[]}} Step
 */

/** A step shows so many of its changes, events and actions. */
const MAX_LINES = 12;
const MAX_VALUE_CHARS = 160;

const steps = find("steps", HTMLElement);
const earlier = find("earlier", HTMLButtonElement);
const field = find("past-field", HTMLInputElement);
const tickField = find("moment-tick", HTMLInputElement);
const then = find("moment-state", HTMLElement);
const reuse = find("moment-edit", HTMLButtonElement);
let name = "";
/** Each counts its requests, so that a late answer is dropped. */
const asked = { steps: 0, moment: 0 };

find("past", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  void load(null);
};
find("moment", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  void showMoment(tickField.valueAsNumber);
};
for (const [id, ticks] of Object.entries({ "moment-before": -1, "moment-after": 1 })) {
  find(id, HTMLElement).onclick = () =>
    showMoment((tickField.valueAsNumber || (current()?.tick ?? 0)) + ticks);
}
reuse.onclick = () => {
  const character = current();
  if (character) edit(character, then.textContent);
};

/** @param {string} key */
export function showPast(key) {
  name = key;
  asked.moment += 1;
  tickField.value = then.textContent = "";
  reuse.hidden = true;
  void load(null);
}

/** @param {number | null} through */
async function load(through) {
  const mine = ++asked.steps;
  if (through === null) steps.replaceChildren();
  earlier.hidden = true;
  try {
    const wanted = field.value.trim();
    for (let count = 0; count === 0;) {
      setText(
        "past-note",
        through === null ? "Replaying…" : `Replaying tick ${formatted(through)}…`,
      );
      /** @type {{steps: Step[], earlier: number | null}} */
      const page = await call("steps", { name, through, field: wanted });
      if (mine !== asked.steps || current() === null) return;
      steps.append(...page.steps.map(row));
      through = page.earlier;
      // Only a search goes on by itself, as the whole journal can take minutes.
      count = through === null || !wanted ? 1 : page.steps.length;
    }
    setText("past-note", through === null ? "The journal keeps nothing earlier." : "");
    earlier.hidden = through === null;
    earlier.onclick = () => load(through);
  } catch (error) {
    if (mine === asked.steps) setText("past-note", reasonOf(error));
  }
}

/** @param {number} tick */
async function showMoment(tick) {
  const mine = ++asked.moment;
  tickField.value = `${tick}`;
  reuse.hidden = true;
  try {
    /** @type {string} */
    const state = await call("state_at", { name, tick });
    if (mine !== asked.moment) return;
    then.textContent = state;
    reuse.hidden = false;
  } catch (error) {
    if (mine === asked.moment) then.textContent = reasonOf(error);
  }
  find("moment", HTMLElement).scrollIntoView({ block: "nearest" });
}

/** @param {Step} step */
function row({ tick, unix_ms, events, changes, sent }) {
  const open = button(`Tick ${formatted(tick)}`, () => showMoment(tick));
  const item = make("li", make("h4", open, make("time", timeOf(unix_ms))));
  item.dataset.tick = `${tick}`;
  const parts = [
    events.map((event) => make("p", make("i", "got"), make("code", event))),
    changes.map((change) => changeRow(tick, change)),
    sent.map((action) => make("p", make("i", "did"), make("code", action))),
  ];
  for (const lines of parts) {
    item.append(...lines.slice(0, MAX_LINES));
    if (lines.length > MAX_LINES) item.append(make("p", `and ${lines.length - MAX_LINES} more`));
  }
  return item;
}

/**
 * @param {number} tick
 * @param {Change} change
 */
function changeRow(tick, { field, from, to }) {
  const values = [make("del", shortened(from)), " → ", make("ins", shortened(to))];
  const line = make("p", make("code", make("b", field), " ", ...values));
  const putBack = () => {
    const character = current();
    if (!character) return;
    const { key, title, state_json } = character;
    ask({
      title: `Put this back for ${title}?`,
      text: `${field} becomes ${shortened(from)}, as it was before tick ${formatted(tick)}. What it holds now is overwritten.`,
      verb: "Put back",
      destroys: true,
      async act() {
        const outcome = await put("put_back", { key, base_json: state_json, field, json: from });
        void load(null);
        return outcome;
      },
    });
  };
  if (/^state[.[]/.test(field) || (field === "state" && from !== null && to !== null)) {
    line.append(button("Put back", putBack));
  }
  return line;
}

/** @param {string | null} json */
function shortened(json) {
  if (json === null) return "nothing";
  return json.length > MAX_VALUE_CHARS ? `${json.slice(0, MAX_VALUE_CHARS)}…` : json;
}
