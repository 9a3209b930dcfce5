/** The form for an offer. It stays filled in until the game has taken the offer. */

import { box, element, onPress, write } from "../../../shared/page/src/dom.js";
import type { GameClient, Goods } from "./generated/schema.js";
import { GOODS } from "./words.js";

const SIDES = { give: "Give", want: "Get" };
const MAX_AMOUNT = 1_000_000_000;

export class OfferForm {
  readonly #form = element("offer", HTMLFormElement);
  readonly #client: GameClient;
  #partner = "";

  constructor(client: GameClient) {
    this.#client = client;
    box("amounts").append(cell(""), ...GOODS.map(cell));
    for (const [side, title] of Object.entries(SIDES))
      box("amounts").append(cell(title), ...GOODS.map((good) => field(side, title, good)));

    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      const [give, want] = [amounts("give"), amounts("want")];
      client.inputs.command.send({ type: "offer", to: this.#partner, give, want });
    });
    onPress("offer-close", () => (this.#form.hidden = true));
    client.parts.sheet.onChange(({ value }) => {
      if (value?.trade) this.#form.hidden = true;
    });
    client.on("tick", () => {
      if (!this.#form.hidden) this.#refresh();
    });
  }

  open(partner: string): void {
    const { me, parts } = this.#client;
    if (!me || parts.sheet.of(me)?.trade) return;
    if (this.#form.hidden || partner !== this.#partner) this.#form.reset();
    this.#partner = partner;
    this.#form.hidden = false;
    this.#refresh();
  }

  #refresh(): void {
    const partner = this.#client.entities.get(this.#partner);
    const look = partner && this.#client.parts.look.of(partner);
    let obstacle = "That player is no longer near.";
    if (look?.type === "player") {
      write("offer-title", `Trade with ${look.name}`);
      obstacle = look.trading ? `${look.name} is busy with another trade.` : "";
    }
    write("offer-obstacle", obstacle);
    element("offer-send", HTMLButtonElement).disabled = obstacle !== "";
  }
}

function cell(textContent: string): HTMLElement {
  return Object.assign(document.createElement("span"), { textContent });
}

function field(side: string, title: string, good: string): HTMLElement {
  return Object.assign(document.createElement("input"), {
    id: `${side}-${good}`,
    ariaLabel: `${title} ${good}`,
    type: "number",
    inputMode: "numeric",
    min: "0",
    max: String(MAX_AMOUNT),
    placeholder: "0",
  });
}

/** The form is valid, so each field is empty or a whole number. */
function amounts(side: keyof typeof SIDES): Goods {
  const amount = (good: keyof Goods) =>
    BigInt(Number(element(`${side}-${good}`, HTMLInputElement).value));
  return {
    gold: amount("gold"),
    potions: amount("potions"),
    swords: amount("swords"),
    gems: amount("gems"),
  };
}
