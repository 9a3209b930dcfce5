// Polls the coordinator, and hands each view to the parts of the page.

/** @import { View } from "./view.js" */
import { call, request } from "./api.js";
import { note } from "./ask.js";
import { openCharacter } from "./character.js";
import { showFailureCount } from "./failures.js";
import { WorldMap } from "./map.js";
import { showOffline, showPanels } from "./panels.js";
import "./search.js";
import { showTree } from "./tree.js";
import { assignColors, find, reasonOf } from "./view.js";

const POLL_MS = 200;
const RETRY_MS = 1000;
const TIMEOUT_MS = 5000;

const canvas = find("map", HTMLCanvasElement);
const map = new WorldMap(canvas, POLL_MS);

canvas.onclick = async (/** @type {MouseEvent} */ { offsetX, offsetY }) => {
  try {
    /** @type {string | null} */
    const id = await call("pick", map.aim(offsetX, offsetY));
    if (id) await openCharacter(id);
    else note("No player is there.");
  } catch (error) {
    note(reasonOf(error));
  }
};

for (;;) {
  // Polling makes every zone sample its entities, so a hidden tab does not.
  const isWell = document.hidden || (await refresh());
  await new Promise((resolve) => setTimeout(resolve, isWell ? POLL_MS : RETRY_MS));
}

async function refresh() {
  /** @type {View} */
  let view;
  try {
    const response = await request("view.json", TIMEOUT_MS);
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
  showFailureCount(view.status.set_aside + view.status.undeliverable);
  return true;
}
