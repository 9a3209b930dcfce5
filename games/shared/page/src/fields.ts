/** Text fields whose content goes to the game. Neither kind loses what a player has typed. */

import type { Client } from "@gamegrid/client";
import { element } from "./dom.js";

/** Sends a text, and returns what `Client.send` does. */
type Send = (text: string) => { readonly seq: number } | undefined;

/** The field `say`, in the form `chat`. A line that is not said stays in it, or comes back. */
export class ChatField {
  readonly #field = element("say", HTMLInputElement);
  /** Sent, and not yet applied. */
  #underWay: { readonly seq: number; readonly text: string }[] = [];

  constructor(client: Client, send: Send, warn: (text: string) => void) {
    const field = this.#field;
    element("chat", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      const text = oneLine(field.value);
      if (text) {
        const sent = client.connected ? send(text) : undefined;
        if (!sent) {
          warn("There is no connection, so that was not sent.");
          return;
        }
        this.#underWay.push({ seq: sent.seq, text });
      }
      field.value = "";
      field.blur();
    });
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" && event.target === field) field.blur();
      if (event.key !== "Enter" || event.target !== document.body) return;
      // Or this same key would submit the form.
      event.preventDefault();
      field.focus();
    });
    client.on("tick", () => {
      this.#underWay = this.#underWay.filter(({ seq }) => seq > client.applied);
    });
    for (const end of ["expired", "close"] as const) {
      client.on(end, () => {
        for (const { text } of this.#underWay.splice(0)) this.giveBack(text);
      });
    }
  }

  giveBack(text: string): void {
    this.#field.value = `${this.#field.value} ${text}`.trim();
  }
}

/** A field that shows a value of the game, such as a name, and asks for a change when edited. */
export class Setting {
  readonly #field: HTMLInputElement;
  readonly #client: Client;
  readonly #send: Send;
  #actual = "";
  /** What could not be sent yet. */
  #wanted: string | undefined;
  #lastSeq = 0;

  constructor(id: string, client: Client, send: Send) {
    const field = (this.#field = element(id, HTMLInputElement));
    this.#client = client;
    this.#send = send;
    field.addEventListener("focus", () => {
      field.select();
    });
    field.addEventListener("change", () => {
      if (field.value !== this.#actual) this.ask(field.value);
    });
    field.addEventListener("keydown", ({ key, isComposing }) => {
      if (isComposing) return;
      if (key === "Escape") field.value = this.#actual;
      if (key === "Escape" || key === "Enter") field.blur();
    });
  }

  ask(text: string): void {
    const sent = this.#send(oneLine(text));
    this.#wanted = sent ? undefined : text;
    this.#lastSeq = sent?.seq ?? this.#lastSeq;
  }

  /** Call it with each update. */
  show(actual: string): void {
    this.#actual = actual;
    if (this.#wanted !== undefined) this.ask(this.#wanted);
    const isSettled = this.#wanted === undefined && this.#client.applied >= this.#lastSeq;
    if (isSettled && document.activeElement !== this.#field) this.#field.value = actual;
  }
}

/** The games take no control characters, which a pasted text can have. */
function oneLine(text: string): string {
  return text.replace(/\p{Cc}/gu, " ").trim();
}
