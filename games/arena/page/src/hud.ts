/** The panels around the stage. */

import type { Client } from "@gamegrid/client";
import { box, isolated, write } from "../../../shared/page/src/dom.js";
import { color } from "./draw/paint.js";
import type { Death } from "./generated/schema.js";
import { FULL_HEALTH, type Player, type Scene } from "./scene.js";

const MAX_KILL_LINES = 6;
const MAX_CHAT_LINES = 12;
const RANKS = 5;

export function showVitals(me: Player): void {
  write("points", me.points.toLocaleString());
  write("kill-count", String(me.kills));
  write("death-count", String(me.deaths));
  const bar = box("health-left");
  bar.style.width = `${(100 * me.health) / FULL_HEALTH}%`;
  bar.classList.toggle("low", me.health <= FULL_HEALTH / 4);
}

export function showSurroundings({ me, others }: Scene, { roundTripMs, transport }: Client): void {
  const best = [me, ...others].sort((a, b) => b.points - a.points).slice(0, RANKS);
  if (!best.includes(me)) best[RANKS - 1] = me;
  const rows = best.map((each) =>
    row(each === me, named(each.name, each.hue), each.points.toLocaleString()),
  );
  box("ranks").replaceChildren(...rows);
  const way = transport === "webtransport" ? " · UDP" : "";
  write("stats", `${others.length} in view · ${Math.round(roundTripMs)} ms${way}`);
}

export function showDeath({ killer, victim, hue }: Death, own: boolean): void {
  const mark = document.createElement("span");
  mark.textContent = "»";
  push("kills", row(own, named(killer), mark, named(victim, hue)), MAX_KILL_LINES);
}

export function showSpeech(name: string, hue: number | undefined, text: string): void {
  push("lines", row(false, named(name, hue), named(text)), MAX_CHAT_LINES);
}

export function showToast(text: string, ms = 1500): void {
  write("toast", text);
  const frames = [
    { opacity: 1, scale: 1.25 },
    { opacity: 1, scale: 1, offset: 0.1 },
    { opacity: 1, offset: 0.7 },
    { opacity: 0 },
  ];
  box("toast").animate(frames, ms);
}

export function offerFight(offered: boolean): void {
  box("seek").hidden = !offered;
}

export function fadeHelp(): void {
  box("help").classList.add("learned");
}

function named(text: string, hue?: number): HTMLElement {
  const span = isolated(text);
  if (hue !== undefined) span.style.color = color(hue, 76);
  return span;
}

function row(own: boolean, ...children: (Node | string)[]): HTMLElement {
  const item = document.createElement("li");
  item.classList.toggle("own", own);
  item.append(...children);
  return item;
}

function push(id: string, item: HTMLElement, limit: number): void {
  const list = box(id);
  list.append(item);
  item.addEventListener("animationend", () => {
    item.remove();
  });
  if (list.children.length > limit) list.firstElementChild?.remove();
}
