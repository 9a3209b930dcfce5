// The panels beside the map, of which one shows at a time.

import { find } from "./view.js";

const tabs = [...find("tabs", HTMLElement).querySelectorAll("button")];

for (const tab of tabs) tab.onclick = () => openTab(tab.value);

/**
 * A panel gets the event "open" each time that it comes to show.
 * @param {string} name
 */
export function openTab(name) {
  for (const tab of tabs) {
    const panel = find(`${tab.value}-tab`, HTMLElement);
    panel.hidden = tab.value !== name;
    tab.ariaSelected = String(!panel.hidden);
    if (!panel.hidden) panel.dispatchEvent(new Event("open"));
  }
}
