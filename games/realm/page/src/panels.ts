/** The panels around the stage. */

import { type Command, GOODS, type Goods, type PlayerLook, type Sheet } from "./wire.js";

const MAX_LOG_LINES = 100;

export function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} "${id}"`);
  return found;
}

export function log(channel: "local" | "party" | "global" | "game", text: string): void {
  const list = element("log", HTMLOListElement);
  list.append(
    Object.assign(document.createElement("li"), { className: channel, textContent: text }),
  );
  if (list.childElementCount > MAX_LOG_LINES) list.firstElementChild?.remove();
  list.scrollTop = list.scrollHeight;
}

export function write(id: string, text: string): void {
  const target = element(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}

export function showHero(look: PlayerLook, { goods, party, trade }: Sheet, atShop: boolean): void {
  element("name", HTMLInputElement).placeholder = look.name;
  element("health", HTMLProgressElement).value = look.health;
  element("hide", HTMLButtonElement).ariaPressed = String(look.hidden);
  element("dismount", HTMLButtonElement).disabled = !look.riding;
  element("drink", HTMLButtonElement).disabled = goods.potions === 0;
  element("shop", HTMLElement).hidden = !atShop;
  write("goods", describe(goods));
  write("roster", party?.[1].join(", ") ?? "");
  element("trade", HTMLElement).hidden = !trade;
  if (!trade) return;
  write("trade-title", trade.paid ? "Waiting for the trade" : `${trade.proposer} offers a trade`);
  write("trade-terms", `You give ${describe(trade.give)}, and get ${describe(trade.get)}.`);
  element("accept", HTMLButtonElement).hidden = trade.paid;
}

/** Sets up the form for offers, and returns the function that opens it for a partner. */
export function offerForm(send: (command: Command) => void): (id: string, name: string) => void {
  const form = element("offer", HTMLFormElement);
  for (const good of GOODS) {
    const field = (side: string) =>
      Object.assign(document.createElement("input"), {
        id: `${side}-${good}`,
        ariaLabel: `${side} ${good}`,
        type: "number",
        min: "0",
        max: "1000000000",
        placeholder: "0",
      });
    element("amounts", HTMLElement).append(good, field("give"), field("want"));
  }
  const amounts = (side: string) =>
    Object.fromEntries(
      GOODS.map((good) => [good, Number(element(`${side}-${good}`, HTMLInputElement).value)]),
    ) as Goods;
  let to = "";
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send({ do: "offer", to, give: amounts("give"), want: amounts("want") });
    form.hidden = true;
  });
  element("offer-close", HTMLButtonElement).addEventListener("click", () => (form.hidden = true));
  return (id, name) => {
    to = id;
    write("offer-title", `Trade with ${name}`);
    form.reset();
    form.hidden = false;
  };
}

function describe(goods: Goods): string {
  const amount = (good: keyof Goods) =>
    `${goods[good]} ${goods[good] === 1 ? good.replace(/s$/, "") : good}`;
  return (
    GOODS.filter((good) => goods[good] > 0)
      .map(amount)
      .join(", ") || "nothing"
  );
}
