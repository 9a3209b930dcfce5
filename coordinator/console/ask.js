// The dialog through which every action goes, and the note of what came of it.

import { find, make, reasonOf } from "./view.js";

const NOTE_MS = 8000;

let noteTimer = 0;

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} text
 * @property {string} verb
 * @property {boolean} [destroys]
 * @property {Record<string, HTMLElement>} [fields] By their labels.
 * @property {() => Promise<string>} act Returns what to tell the operator.
 */

/**
 * Acts once the operator agrees. After an error the dialog stays open, with all that was typed.
 * @param {Question} question
 */
export function ask({ title, text, verb, destroys = false, fields = {}, act }) {
  const dialog = find("ask", HTMLDialogElement);
  const [agree, cancel] = ["ask-yes", "ask-no"].map((id) => find(id, HTMLButtonElement));
  const error = find("ask-error", HTMLElement);
  find("ask-title", HTMLElement).textContent = title;
  find("ask-text", HTMLElement).textContent = text;
  const labels = Object.entries(fields).map(([name, field]) => make("label", name, field));
  find("ask-fields", HTMLElement).replaceChildren(...labels);
  error.textContent = "";
  agree.textContent = verb;
  agree.classList.toggle("danger", destroys);
  cancel.onclick = () => dialog.close();
  dialog.oncancel = (event) => {
    if (agree.disabled) event.preventDefault();
  };
  dialog.onsubmit = (event) => {
    event.preventDefault();
    agree.disabled = cancel.disabled = true;
    act()
      .then((outcome) => {
        dialog.close();
        note(outcome);
      })
      .catch((/** @type {unknown} */ cause) => (error.textContent = reasonOf(cause)))
      .finally(() => (agree.disabled = cancel.disabled = false));
  };
  dialog.showModal();
  // A stray Enter must not destroy anything.
  (Object.values(fields)[0] ?? (destroys ? cancel : agree)).focus();
}

/** @param {string} text */
export function note(text) {
  const element = find("note", HTMLElement);
  element.textContent = text;
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => (element.textContent = ""), NOTE_MS);
}

/** @param {string} value */
export function textField(value) {
  return Object.assign(make("input"), { value, required: true, autocomplete: "off" });
}

/**
 * @param {string} label
 * @param {() => unknown} press
 */
export function button(label, press) {
  return Object.assign(make("button", label), { type: "button", onclick: press });
}
