/** Far more lines than can be in view at once. The oldest are forgotten. */
const MAX_REMEMBERED = 4096;

/**
 * Remembers which numbered lines have been shown. It goes by the speaker's id, because a teleport
 * or a new login brings a speaker into view anew, with the lines that have not faded.
 */
export class Heard {
  readonly #shown = new Set<string>();

  /** Those of a speaker's lines that are new. They count as shown from now on. */
  fresh<Line extends { readonly number: number }>(
    speaker: string,
    lines: readonly Line[] = [],
  ): Line[] {
    const name = ({ number }: Line) => `${speaker} ${number}`;
    const fresh = lines.filter((line) => !this.#shown.has(name(line)));
    for (const line of fresh) this.#shown.add(name(line));
    for (const oldest of this.#shown) {
      if (this.#shown.size <= MAX_REMEMBERED) break;
      this.#shown.delete(oldest);
    }
    return fresh;
  }
}
