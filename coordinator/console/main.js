// Polls the coordinator, and hands each view to the parts of the page.

/** @import { View } from "./view.js" */
import { WorldMap } from "./map.js";
import { showOffline, showPanels } from "./panels.js";
import { showTree } from "./tree.js";
import { assignColors, find } from "./view.js";

const POLL_MS = 200;
const RETRY_MS = 1000;
const TIMEOUT_MS = 5000;
const TOKEN_KEY = "gamegrid-admin-token";

const map = new WorldMap(find("map", HTMLCanvasElement), POLL_MS);

for (;;) {
  // Polling makes every zone sample its entities, so a hidden tab does not.
  const isWell = document.hidden || (await refresh());
  await new Promise((resolve) => setTimeout(resolve, isWell ? POLL_MS : RETRY_MS));
}

async function refresh() {
  const token = sessionStorage.getItem(TOKEN_KEY);
  /** @type {View} */
  let view;
  try {
    const response = await fetch("console/view.json", {
      headers: token === null ? {} : { authorization: `Bearer ${asHeaderBytes(token)}` },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.status === 401) {
      sessionStorage.setItem(TOKEN_KEY, await askForToken(token !== null));
      return true;
    }
    if (!response.ok) {
      showOffline(await response.text());
      return false;
    }
    view = await response.json();
  } catch {
    showOffline("the coordinator does not answer; trying again");
    return false;
  }
  assignColors(view.status);
  map.show(view);
  showTree(view.status);
  showPanels(view);
  return true;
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
  return input.value;
}

/**
 * A header holds bytes, and `fetch` throws on any character beyond one.
 * @param {string} text
 */
function asHeaderBytes(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}
