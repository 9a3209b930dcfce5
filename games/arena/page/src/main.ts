/** Connects the client, the devices, the stage and the panels. */

import { element, onPress } from "../../../shared/page/src/dom.js";
import { Login } from "../../../shared/page/src/login.js";
import { Devices } from "./controls.js";
import { Minimap } from "./draw/minimap.js";
import { Stage } from "./draw/stage.js";
import { Game } from "./game.js";
import { GameClient } from "./generated/schema.js";
import * as hud from "./hud.js";
import { type Point, SIDE } from "./map.js";
import { startTalk } from "./talk.js";

const PANEL_INTERVAL_MS = 100;

const canvas = element("stage", HTMLCanvasElement);
const stage = new Stage(canvas);
const minimap = new Minimap(element("minimap", HTMLCanvasElement));
const login = new Login("arena", GameClient);
const { client } = login;
const game = new Game(client, stage);
const devices = new Devices(canvas, (controls) => {
  if (controls.walk.some((part) => part !== 0)) hud.fadeHelp();
  return game.hold(controls);
});

let panelsDueMs = 0;
/** A new guest starts anywhere in the world, and is taken to the others unasked. */
let isLost = login.isNewcomer;
/** The camera stays here while the player is in a teleport. */
let lastPlace: Point = { x: SIDE / 2, y: SIDE / 2 };

startTalk(client);
client.on("welcome", (_, resumed) => {
  if (!resumed) devices.repeat();
});
onPress("seek", seek);
addEventListener("keydown", ({ code, target, ctrlKey, metaKey, repeat }) => {
  const isPlain = !(target instanceof HTMLInputElement) && !ctrlKey && !metaKey && !repeat;
  if (isPlain && code === "KeyF") seek();
});
requestAnimationFrame(frame);

function seek(): void {
  client.inputs.command.send({ type: "Seek" });
}

function frame(nowMs: number): void {
  requestAnimationFrame(frame);
  const scene = game.scene(devices.aim, nowMs);
  const death = { title: `Shot down by ${game.killer}`, text: "Back in a moment." };
  login.showNotice(scene?.me.health === 0 ? death : undefined);
  if (!scene) {
    stage.drawEmpty(lastPlace);
    return;
  }
  lastPlace = scene.me;
  stage.draw(scene, devices.pointer, nowMs);
  if (nowMs >= panelsDueMs) {
    panelsDueMs = nowMs + PANEL_INTERVAL_MS;
    const isAlone = game.company === 0;
    if (isAlone && isLost) seek();
    isLost = false;
    hud.offerFight(isAlone);
    hud.showVitals(scene.me);
    hud.showSurroundings(scene, client);
    minimap.draw(scene, client.welcome?.rules.viewRadius ?? 0);
  }
}
