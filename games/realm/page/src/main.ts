/** Connects the client, the controls, the stage and the panels. */

import { box, element, onPress } from "../../../shared/page/src/dom.js";
import { Login } from "../../../shared/page/src/login.js";
import { type Command, GameClient } from "./generated/schema.js";
import { OfferForm } from "./offer.js";
import { showPanels } from "./panels.js";
import { Stage } from "./stage.js";
import { startChat, startNames } from "./talk.js";

const HOTKEYS: Record<string, string> = { 1: "cleave", 2: "drink", 3: "hide", 4: "dismount" };
const DEATH = { title: "You have fallen", text: "You will wake in town." };

const login = new Login("realm", GameClient);
const { client } = login;
const canvas = element("stage", HTMLCanvasElement);
const stage = new Stage(canvas, client);
const offer = new OfferForm(client);
let pressedPlayer: string | undefined;

startChat(client);
startNames(client, login.saved);
client.on("tick", () => {
  showPanels(client);
});
client.emits.blow.on(({ damage }, at) => {
  stage.float(`−${damage}`, "#ff8a7a", at);
});

canvas.addEventListener("pointerdown", (event) => {
  const point = stage.toWorld(event);
  const { entity, look } = stage.pick(point) ?? {};
  stage.float("×", "#fff", point);
  box("help").classList.add("learned");
  if (!entity) send({ type: "go", ...point });
  else send({ type: "use", target: entity.id, x: entity.position.x, y: entity.position.y });
  pressedPlayer = look?.type === "player" ? entity?.id : undefined;
});
// Any sooner, and the end of the same tap would land in the form.
canvas.addEventListener("click", () => {
  if (pressedPlayer) offer.open(pressedPlayer);
});
canvas.addEventListener("pointermove", (event) => {
  canvas.style.cursor = stage.pick(stage.toWorld(event)) ? "pointer" : "";
});
addEventListener("keydown", ({ key, target, repeat, ctrlKey, metaKey }) => {
  const isPlain = !(target instanceof HTMLInputElement) && !repeat && !ctrlKey && !metaKey;
  if (isPlain && HOTKEYS[key]) box(HOTKEYS[key]).click();
});
for (const type of ["cleave", "drink", "dismount", "cancel"] as const) bind(type, () => ({ type }));
for (const item of ["potion", "sword"] as const) bind(`buy-${item}`, () => ({ type: "buy", item }));
bind("hide", () => ({ type: "hide", on: !hero()?.hidden }));
bind("accept", () => {
  const trade = client.parts.sheet.of(client.me)?.trade;
  return { type: "accept", number: trade?.number ?? 0n };
});

requestAnimationFrame(function frame(nowMs) {
  requestAnimationFrame(frame);
  login.showNotice(hero()?.health === 0 ? DEATH : undefined);
  stage.draw(nowMs);
});

function hero(): { readonly health: number; readonly hidden: boolean } | undefined {
  const look = client.parts.look.of(client.me);
  return look?.type === "player" ? look : undefined;
}

function send(command: Command): void {
  client.inputs.command.send(command);
}

function bind(button: string, command: () => Command): void {
  onPress(button, () => {
    send(command());
  });
}
