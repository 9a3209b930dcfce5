/** Connects the client, the devices, the stage and the panels. */

import { Client } from "@gamegrid/client";
import { Devices } from "./controls.js";
import { Minimap } from "./draw/minimap.js";
import { Stage } from "./draw/stage.js";
import { Game } from "./game.js";
import * as hud from "./hud.js";
import { SIDE } from "./map.js";
import { rename, say, seek } from "./wire.js";

const NAME_STORAGE = "arena-name";
const PANEL_INTERVAL_MS = 100;
/** With fewer others than this in view, a player is offered the way to a fight. */
const COMPANY = 2;

const canvas = hud.element("stage", HTMLCanvasElement);
const nameField = hud.element("name", HTMLInputElement);
const chatField = hud.element("say", HTMLInputElement);
const stage = new Stage(canvas);
const minimap = new Minimap(hud.element("minimap", HTMLCanvasElement));

// A token goes in the fragment, as in `/#token=…`, which browsers do not send to servers.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
const client = new Client({
  urls: [`${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/`],
  credential: token ? { token } : { guest: "" },
});
const game = new Game(client, stage);
const devices = new Devices(canvas, (controls) => {
  if (controls.walk.x !== 0 || controls.walk.y !== 0) hud.fadeHelp();
  return game.hold(controls);
});

let trouble: hud.Notice | undefined = { title: "Connecting", text: "Entering the arena…" };
let panelsDueMs = 0;
let arrived = false;

client.on("tick", () => {
  trouble = undefined;
});
client.on("pause", (reason) => {
  const text =
    reason === "stopped" ? "The world has been stopped." : "The world is waiting for a server.";
  trouble = { title: "Paused", text: `${text} Play goes on from here.` };
});
client.on("reconnecting", () => {
  trouble = { title: "Reconnecting", text: "Your place is kept for a moment." };
});
client.on("close", ({ message }) => {
  trouble = { title: "Disconnected", text: message, final: true };
});
client.on("welcome", (_, resumed) => {
  if (!resumed && nameField.value) client.send(rename(nameField.value));
});

nameField.value = storage()?.getItem(NAME_STORAGE) ?? "";
nameField.addEventListener("change", () => {
  client.send(rename(nameField.value));
  storage()?.setItem(NAME_STORAGE, nameField.value);
});
addEventListener("keydown", (event) => {
  const plain = event.target === document.body && !event.ctrlKey && !event.metaKey && !event.repeat;
  if (plain && event.code === "KeyF") client.send(seek());
  if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
  if (event.target instanceof HTMLInputElement) {
    if (event.key === "Enter" && chatField.value && event.target === chatField)
      client.send(say(chatField.value));
    chatField.value = "";
    event.target.blur();
  } else if (event.key === "Enter" && event.target === document.body) {
    chatField.focus();
  }
});
hud.element("again", HTMLButtonElement).addEventListener("click", () => {
  location.reload();
});
requestAnimationFrame(frame);

function frame(nowMs: number): void {
  requestAnimationFrame(frame);
  const scene = game.scene(devices.aim, nowMs);
  const death =
    scene?.me.health === 0
      ? { title: `Shot down by ${game.killer}`, text: "Back in a moment." }
      : undefined;
  hud.showNotice(trouble ?? death);
  if (!scene) {
    stage.drawEmpty({ x: SIDE / 2, y: SIDE / 2 });
    return;
  }
  stage.draw(scene, devices.pointer, nowMs);
  if (nowMs >= panelsDueMs) {
    panelsDueMs = nowMs + PANEL_INTERVAL_MS;
    const lonely = game.company < COMPANY;
    if (lonely && !arrived) client.send(seek());
    arrived = true;
    hud.offerFight(lonely);
    hud.showVitals(scene.me);
    hud.showSurroundings(scene, client.roundTripMs);
    minimap.draw(scene, client.welcome?.rules.viewRadius ?? 0);
  }
}

/** Browsers that block storage throw when it is named. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}
