/** Connects the client, the controls, the stage and the panels. */

import { Client, decodeJson, encodeJson, type Entity } from "@gamegrid/client";
import { element, log, offerForm, showHero, write } from "./panels.js";
import { Stage } from "./stage.js";
import { type Chat, type Command, GLOBAL_TOPIC, lookOf, sheetOf, speechOf } from "./wire.js";

const SHOP_RADIUS = 400;
const HOTKEYS: Record<string, string> = { 1: "cleave", 2: "drink", 3: "hide", 4: "dismount" };

// A token goes in the fragment, as in `/#token=…`, which browsers do not send to servers.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
const client = new Client({
  urls: [`${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/`],
  credential: token ? { token } : { guest: "" },
});
const canvas = element("stage", HTMLCanvasElement);
const chatField = element("say", HTMLInputElement);
const stage = new Stage(canvas, client);
const openOffer = offerForm(send);
/** The tick of each speaker's last line in the log. */
const heard = new WeakMap<Entity, number>();
let noticed = "";
let hidden = false;
let tradeNumber = 0;

client.on("tick", showState);
client.on("enter", listen);
client.on("update", listen);
client.on("emit", (payload, at) => {
  stage.float(`−${(decodeJson(payload) as { damage: number }).damage}`, "#ff8a7a", at);
});
client.on("publication", (topic, payload) => {
  const { name, text } = decodeJson(payload) as Chat;
  const channel = topic === GLOBAL_TOPIC ? "global" : "party";
  if (name === null) log("game", text);
  else log(channel, `[${channel}] ${name}: ${text}`);
});
client.on("pause", () => {
  write("status", "The world is paused. Play goes on from here.");
});
client.on("reconnecting", () => {
  write("status", "Reconnecting…");
});
client.on("close", ({ message }) => {
  write("status", `Disconnected: ${message}`);
});

canvas.addEventListener("pointerdown", (event) => {
  const point = stage.toWorld(event);
  const { entity, look } = stage.pick(point) ?? {};
  stage.float("×", "#fff", point);
  if (!entity) send({ do: "go", ...point });
  else send({ do: "use", target: entity.id, x: entity.position.x, y: entity.position.y });
  if (entity && look?.kind === "player") openOffer(entity.id, look.name);
});
canvas.addEventListener("pointermove", (event) => {
  canvas.style.cursor = stage.pick(stage.toWorld(event)) ? "pointer" : "";
});
addEventListener("keydown", ({ key, target, repeat }) => {
  if (target instanceof HTMLInputElement) {
    if (key === "Escape") target.blur();
  } else if (HOTKEYS[key] && !repeat) {
    element(HOTKEYS[key], HTMLButtonElement).click();
  } else if (key === "Enter" && target === document.body) {
    // Later, or this same key would submit the form.
    setTimeout(() => {
      chatField.focus();
    });
  }
});
element("chat", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  send({ do: "say", channel: element("channel", HTMLSelectElement).value, text: chatField.value });
  chatField.value = "";
  chatField.blur();
});
for (const [id, verb] of [
  ["name", "rename"],
  ["party", "party"],
] as const) {
  const field = element(id, HTMLInputElement);
  field.addEventListener("change", () => {
    send({ do: verb, name: field.value });
    field.blur();
  });
}
for (const verb of ["cleave", "drink", "dismount", "cancel"] as const)
  button(verb, () => ({ do: verb }));
for (const item of ["potion", "sword"] as const) button(`buy-${item}`, () => ({ do: "buy", item }));
button("hide", () => ({ do: "hide", on: !hidden }));
button("accept", () => ({ do: "accept", number: tradeNumber }));

requestAnimationFrame(function frame(nowMs) {
  requestAnimationFrame(frame);
  stage.draw(nowMs);
});

function send(command: Command): void {
  client.send(encodeJson(command));
}

function button(id: string, command: () => Command): void {
  const target = element(id, HTMLButtonElement);
  target.addEventListener("click", ({ detail: clicks }) => {
    send(command());
    if (clicks > 0) target.blur();
  });
}

function listen(entity: Entity): void {
  const [speech, look] = [speechOf(entity), lookOf(entity)];
  if (!speech || look?.kind !== "player" || heard.get(entity) === speech.tick) return;
  heard.set(entity, speech.tick);
  log("local", `${look.name}: ${speech.text}`);
}

function showState(): void {
  const me = client.me;
  const [look, sheet] = [me && lookOf(me), me && sheetOf(me)];
  if (!me || look?.kind !== "player" || !sheet) return;
  const isShopNear = (it: Entity) =>
    lookOf(it)?.kind === "shop" &&
    Math.hypot(it.position.x - me.position.x, it.position.y - me.position.y) <= SHOP_RADIUS;
  showHero(look, sheet, [...client.entities.values()].some(isShopNear));
  write("status", look.health === 0 ? "You have fallen. You will wake in town." : "");
  hidden = look.hidden;
  tradeNumber = sheet.trade?.number ?? 0;
  if (sheet.notice && noticed !== JSON.stringify(sheet.notice)) log("game", sheet.notice.text);
  noticed = JSON.stringify(sheet.notice);
}
