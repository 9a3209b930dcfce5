/** The log, and the fields for chat, the hero's name and its party. */

import { box, element, isolated } from "../../../shared/page/src/dom.js";
import { ChatField, Setting } from "../../../shared/page/src/fields.js";
import { Heard } from "../../../shared/page/src/heard.js";
import type { Saved } from "../../../shared/page/src/saved.js";
import type { Channel, GameClient } from "./generated/schema.js";

const MAX_LOG_LINES = 100;

export function startChat(client: GameClient): void {
  const { parts, inputs, topics } = client;
  const say = (text: string) => {
    const channel = element("channel", HTMLSelectElement).value as Channel;
    return inputs.command.send({ type: "say", channel, text });
  };
  const field = new ChatField(client, say, tell);
  const [speech, notices, unsaid] = [new Heard(), new Heard(), new Heard()];

  parts.speech.onChange(({ entity, value }) => {
    const look = parts.look.of(entity);
    if (look?.type !== "player") return;
    for (const { text } of speech.fresh(entity.id, value)) log("local", look.name, text);
  });
  parts.notices.onChange(({ entity, value }) => {
    for (const { text } of notices.fresh(entity.id, value)) tell(text);
  });
  parts.unsaid.onChange(({ entity, value }) => {
    for (const { text } of unsaid.fresh(entity.id, value)) field.giveBack(text);
  });
  topics.chat.on(({ name, text }, party) => {
    if (name === null) tell(text);
    else log(party ? "party" : "global", name, text);
  });
  new ResizeObserver(showNewest).observe(box("log"));
  client.on("gap", () => {
    tell("Some lines of chat may be missing here.");
  });
}

/** A hero leaves its party as its login ends, so the page joins again with each new one. */
export function startNames(client: GameClient, saved: Saved): void {
  const { command } = client.inputs;
  const name = new Setting("name", client, (name) => command.send({ type: "rename", name }));
  const party = new Setting("party", client, (name) => {
    saved.set(partyKey(), name);
    return command.send({ type: "party", name: name || null });
  });
  const partyKey = () => `party of ${client.welcome?.key ?? ""}`;

  client.on("welcome", (_, resumed) => {
    const last = saved.get(partyKey());
    if (!resumed && last) party.ask(last);
  });
  client.on("tick", () => {
    const { me, parts } = client;
    const look = parts.look.of(me);
    if (!me || look?.type !== "player") return;
    name.show(look.name);
    party.show(parts.sheet.of(me)?.party?.name ?? "");
  });
}

function tell(text: string): void {
  append("game", text);
}

function log(channel: Channel, name: string, text: string): void {
  append(channel, channel === "local" ? "" : `[${channel}] `, isolated(name), ": ", isolated(text));
}

function append(className: Channel | "game", ...content: (Node | string)[]): void {
  const list = box("log");
  const line = Object.assign(document.createElement("li"), { className });
  line.append(...content);
  list.append(line);
  if (list.childElementCount > MAX_LOG_LINES) list.firstElementChild?.remove();
  showNewest();
}

function showNewest(): void {
  box("log").scrollTop = box("log").scrollHeight;
}
