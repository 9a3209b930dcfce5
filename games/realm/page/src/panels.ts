/** The panels that show the hero's state. */

import type { Entity } from "@gamegrid/client";
import { box, element, isolated, write } from "../../../shared/page/src/dom.js";
import { countdown } from "../../../shared/page/src/time.js";
import type { Companion, GameClient, Sheet } from "./generated/schema.js";
import { describe, whereabouts } from "./words.js";

const SHOP_RADIUS = 400;

export function showPanels(client: GameClient): void {
  const { me, parts } = client;
  const [look, sheet] = [parts.look.of(me), parts.sheet.of(me)];
  if (!me || look?.type !== "player" || !sheet) return;
  element("health", HTMLProgressElement).value = look.health;
  button("hide").ariaPressed = String(look.hidden);
  button("dismount").disabled = !look.riding;
  button("drink").disabled = sheet.goods.potions === 0n;
  write("goods", describe(sheet.goods));
  write("dungeon", dungeonNews(client, sheet));
  showRoster(client, me, sheet);
  showShop(client, me, sheet);
  showTrade(client, sheet);
}

function dungeonNews(client: GameClient, { knocking, dungeonClosesAt }: Sheet): string {
  if (dungeonClosesAt !== null)
    return `The dungeon closes in ${countdown(client, dungeonClosesAt)}.`;
  return knocking ? "Entering the dungeon…" : "";
}

function showRoster(client: GameClient, me: Entity, { party }: Sheet): void {
  const placeOf = ({ position }: Entity) => ({ ...position, layer: client.layer });
  // The party's word on where a member is can be a few steps old.
  const locate = ({ id, place }: Companion) => {
    const inView = id === null ? undefined : client.entities.get(id);
    const at = inView ? placeOf(inView) : place;
    if (id === me.id) return "you";
    return at ? whereabouts(placeOf(me), at) : "";
  };
  const rows = party?.members.map((member) => [member.name, locate(member)] as const) ?? [];
  if (party && rows.length === 0) rows.push([party.name, "joining…"]);
  const list = box("roster");
  if (list.textContent === rows.flat().join("")) return;
  list.replaceChildren();
  for (const [name, place] of rows)
    list.appendChild(document.createElement("li")).append(isolated(name), place);
}

function showShop(client: GameClient, { position: { x, y } }: Entity, { order }: Sheet): void {
  const isShopNear = (it: Entity) =>
    client.parts.look.of(it)?.type === "shop" &&
    Math.hypot(it.position.x - x, it.position.y - y) <= SHOP_RADIUS;
  box("shop").hidden = !order && ![...client.entities.values()].some(isShopNear);
  write("order", order ? `Waiting for your ${order}…` : "");
  for (const id of ["buy-potion", "buy-sword"]) button(id).disabled = order !== null;
}

function showTrade(client: GameClient, { trade }: Sheet): void {
  box("trade").hidden = !trade;
  if (!trade) return;
  write(
    "trade-title",
    trade.paid ? "Waiting for the other side" : `${trade.proposer} offers a trade`,
  );
  write("trade-terms", `You give ${describe(trade.give)}, and get ${describe(trade.get)}.`);
  write("trade-time", `The offer runs out in ${countdown(client, trade.expiresAt)}.`);
  button("accept").hidden = trade.paid;
}

function button(id: string): HTMLButtonElement {
  return element(id, HTMLButtonElement);
}
