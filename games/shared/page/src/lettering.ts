/** Text on a canvas whose units are the world's. It stays readable however far out the camera is. */

const MIN_PIXELS = 12;
const MAX_ROW_PIXELS = 280;

export class Lettering {
  readonly #pen: CanvasRenderingContext2D;
  readonly #unitsPerPixel: number;

  /** `unitsPerPixel` is how much of the world one CSS pixel shows. */
  constructor(pen: CanvasRenderingContext2D, unitsPerPixel: number) {
    this.#pen = pen;
    this.#unitsPerPixel = unitsPerPixel;
  }

  /** Sets a font that is `size` units high, or more on a small screen, and returns its height. */
  choose(size: number): number {
    const height = Math.ceil(Math.max(size, MIN_PIXELS * this.#unitsPerPixel));
    this.#pen.font = `600 ${height}px system-ui, sans-serif`;
    this.#pen.textAlign = "center";
    this.#pen.textBaseline = "middle";
    return height;
  }

  /** Breaks a text into rows that fit a phone in the chosen font, at spaces where it can. */
  rows(text: string): string[] {
    const limit = MAX_ROW_PIXELS * this.#unitsPerPixel;
    const fits = (row: string) => this.#pen.measureText(row).width <= limit;
    if (fits(text)) return [text];
    const rows = [];
    let row = "";
    for (const piece of text.split(/(?<= )/).flatMap((it) => (fits(it) ? it : Array.from(it)))) {
      if (!fits(row + piece)) {
        rows.push(row.trimEnd());
        row = "";
      }
      row += piece;
    }
    return [...rows, row];
  }
}
