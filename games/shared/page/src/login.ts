/** Logs in as the same player as last time, and says what keeps that player from playing. */

import type { Client, ClientOptions, Closure } from "@gamegrid/client";
import { box, onPress, write } from "./dom.js";
import { Saved } from "./saved.js";

export interface Notice {
  readonly title: string;
  readonly text: string;
  /** The label of the button that loads the page again, if only that helps. */
  readonly again?: string;
  /** Whether to offer a new guest. */
  readonly other?: boolean;
}

export class Login<GameClient extends Client> {
  readonly client: GameClient;
  readonly saved: Saved;
  /** A guest who has never played in this browser. */
  readonly isNewcomer: boolean;
  #trouble: Notice | undefined = { title: "Connecting", text: "Entering the world…" };

  constructor(game: string, GameClient: new (options: ClientOptions) => GameClient) {
    // A token goes in the fragment, as in `/#token=…`, which browsers do not send to servers.
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    const saved = (this.saved = new Saved(game));
    const secret = saved.get("guest");
    this.isNewcomer = !token && !secret;
    const client = (this.client = new GameClient({
      // The socket lies beside the page, wherever a proxy has put that.
      urls: [new URL(".", location.href).href.replace(/^http/, "ws")],
      credential: token ? { token } : { guest: "", secret },
    }));

    client.on("welcome", ({ guestSecret }) => {
      if (guestSecret) saved.set("guest", guestSecret);
    });
    client.on("queued", (position) => {
      const text = position === 1 ? "You are next." : `You are number ${position} in the queue.`;
      this.#trouble = { title: "The world is full", text };
    });
    client.on("tick", () => {
      this.#trouble = undefined;
    });
    client.on("pause", (reason) => {
      const text = reason === "stopped" ? "has been stopped" : "is waiting for a server";
      this.#trouble = { title: "Paused", text: `The world ${text}. Play goes on from here.` };
    });
    client.on("reconnecting", () => {
      if (client.welcome)
        this.#trouble = { title: "Reconnecting", text: "Play goes on once the world answers." };
    });
    client.on("close", (why) => {
      this.#trouble = farewell(why, !token);
    });

    onPress("again", () => {
      location.reload();
    });
    onPress("other", () => {
      saved.startApart();
      location.reload();
    });
    // The client logged out as the page was left, and the Back button has brought that page back.
    addEventListener("pageshow", ({ persisted }) => {
      if (persisted) location.reload();
    });
  }

  /** Shows the trouble with the login if there is any, and otherwise the game's own notice. */
  showNotice(own: Notice | undefined): void {
    const notice = this.#trouble ?? own;
    box("notice").hidden = !notice;
    if (!notice) return;
    write("notice-title", notice.title);
    write("notice-text", notice.text);
    write("again", notice.again ?? "");
    box("again").hidden = !notice.again;
    box("other").hidden = !notice.other;
  }
}

function farewell({ reason, message, bannedUntilMs }: Closure, isGuest: boolean): Notice {
  if (bannedUntilMs === Infinity) return { title: "Banned", text: message };
  if (bannedUntilMs !== undefined) {
    const title = `Banned until ${new Date(bannedUntilMs).toLocaleString()}`;
    return { title, text: message, again: "Try again" };
  }
  if (reason === "replaced") {
    const text = "You are playing in another tab or on another device.";
    return { title: "Playing elsewhere", text, again: "Play here", other: isGuest };
  }
  if (reason === "incompatible") return { title: "Out of date", text: message, again: "Reload" };
  return { title: "Disconnected", text: message, again: "Try again" };
}
