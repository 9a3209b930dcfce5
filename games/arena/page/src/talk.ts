/** The player's name and chat, and what the game answers. */

import { ChatField, Setting } from "../../../shared/page/src/fields.js";
import { Heard } from "../../../shared/page/src/heard.js";
import { countdown } from "../../../shared/page/src/time.js";
import type { GameClient, Reason } from "./generated/schema.js";
import * as hud from "./hud.js";

const WARNING_MS = 3000;

export function startTalk(client: GameClient): void {
  const { parts, inputs } = client;
  const warn = (text: string) => {
    hud.showToast(text, WARNING_MS);
  };
  const chat = new ChatField(client, (value) => inputs.command.send({ type: "Say", value }), warn);
  const name = new Setting("name", client, (value) =>
    inputs.command.send({ type: "Rename", value }),
  );
  const heard = new Heard();

  parts.speech.onChange(({ entity, value }) => {
    for (const { text } of heard.fresh(entity.id, value))
      hud.showSpeech(parts.name.of(entity) ?? "", parts.ship.of(entity)?.hue, text);
  });
  parts.notice.onChange(({ entity, value }) => {
    for (const { reason } of heard.fresh(entity.id, value && [value])) {
      if (reason.type === "TooFast") chat.giveBack(reason.unsaid);
      warn(explain(reason, client));
    }
  });
  client.on("tick", () => {
    const own = parts.name.of(client.me);
    if (own) name.show(own);
  });
}

function explain(reason: Reason, client: GameClient): string {
  switch (reason.type) {
    case "TooFast":
      return "You are talking too fast.";
    case "NobodyToFight":
      return "Nobody else is in the arena.";
    case "SoughtTooSoon":
      return `You can look again in ${countdown(client, reason.maySeekAt)}.`;
  }
}
