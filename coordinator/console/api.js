// Requests to the coordinator, with the admin token if it asks for one.

import { find } from "./view.js";

const TOKEN_KEY = "gamegrid-admin-token";
const CALL_TIMEOUT_MS = 60_000;
/** How often a command whose outcome is unknown is sent again. */
const REPEATS = 10;
const REPEAT_MS = 1000;

/** @type {Promise<void> | null} */
let asking = null;

/**
 * @param {string} path
 * @param {number} timeoutMs
 * @param {object} [body]
 * @returns {Promise<Response>}
 */
export async function request(path, timeoutMs, body) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN_KEY);
    const headers = new Headers(body && { "content-type": "application/json" });
    if (token !== null) headers.set("authorization", `Bearer ${asHeaderBytes(token)}`);
    const sent = body && { method: "POST", body: JSON.stringify(body) };
    const signal = AbortSignal.timeout(timeoutMs);
    const response = await fetch(`console/${path}`, { headers, signal, ...sent });
    if (response.status !== 401) return response;
    await (asking ??= askForToken(token !== null).finally(() => (asking = null)));
  }
}

/**
 * Throws the coordinator's words if it declines.
 * @template T
 * @param {string} name
 * @param {object} body
 * @returns {Promise<T>}
 */
export async function call(name, body) {
  return read(await post(name, body));
}

/**
 * A call that changes something. It has an id, so it applies once however often it is sent.
 * @template T
 * @param {string} name
 * @param {object} body
 * @returns {Promise<T>}
 */
export async function command(name, body) {
  const request_id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (let attempt = 0; attempt < REPEATS; attempt++) {
    const response = await post(name, { ...body, request_id });
    if (response && response.status !== 503) return read(response);
    await new Promise((resolve) => setTimeout(resolve, REPEAT_MS));
  }
  throw new Error("the coordinator does not answer, so this may or may not have applied");
}

/**
 * @param {string} name
 * @param {object} body
 */
function post(name, body) {
  return request(`api/${name}`, CALL_TIMEOUT_MS, body).catch(() => null);
}

/**
 * @template T
 * @param {Response | null} response
 * @returns {Promise<T>}
 */
async function read(response) {
  if (!response) throw new Error("the coordinator does not answer");
  // The help is for the command line.
  if (!response.ok) throw new Error((await response.text()).split("\nhelp: ")[0]);
  return /** @type {Promise<T>} */ (response.json());
}

/** @param {boolean} wasRefused */
async function askForToken(wasRefused) {
  const dialog = find("login", HTMLDialogElement);
  const input = find("token", HTMLInputElement);
  find("login-reason", HTMLElement).textContent = wasRefused
    ? "That token is wrong. Try again."
    : "Enter the coordinator's GAMEGRID_ADMIN_TOKEN. This tab keeps it until you close it.";
  input.value = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  sessionStorage.setItem(TOKEN_KEY, input.value);
}

/**
 * A header holds bytes, and `fetch` throws on any character beyond one.
 * @param {string} text
 */
function asHeaderBytes(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}
