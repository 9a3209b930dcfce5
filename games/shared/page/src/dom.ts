/** Finds and fills the page's elements. What players wrote only ever becomes a text node. */

/** The element with this id, which `index.html` must have. */
export function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} named ${id}`);
  return found;
}

export function box(id: string): HTMLElement {
  return element(id, HTMLElement);
}

export function write(id: string, text: string): void {
  const target = box(id);
  if (target.textContent !== text) target.textContent = text;
}

/** Keeps right-to-left text from reordering what is around it. */
export function isolated(text: string): HTMLElement {
  return Object.assign(document.createElement("bdi"), { textContent: text });
}

/** A button that was clicked gives up the focus, so that the keys go on playing the game. */
export function onPress(id: string, action: () => void): void {
  const button = element(id, HTMLButtonElement);
  button.addEventListener("click", ({ detail: clicks }) => {
    action();
    if (clicks > 0) button.blur();
  });
}
