/** What the browser remembers of a player, for one game at one address. */
export class Saved {
  readonly #prefix: string;
  /** Stands in for the storage, where the browser blocks that. */
  readonly #memory = new Map<string, string>();

  constructor(game: string) {
    this.#prefix = `${game} ${new URL(".", location.href).pathname} `;
  }

  get(name: string): string | undefined {
    return this.#use((storage) => storage.getItem(this.#prefix + name)) ?? this.#memory.get(name);
  }

  set(name: string, value: string): void {
    this.#memory.set(name, value);
    this.#use((storage) => {
      storage.setItem(this.#prefix + name, value);
    });
  }

  /** From now on this tab remembers a new player of its own, apart from the other tabs'. */
  startApart(): void {
    this.#use(() => {
      const own = Object.keys(sessionStorage).filter((key) => key.startsWith(this.#prefix));
      for (const key of own) sessionStorage.removeItem(key);
      sessionStorage.setItem(this.#prefix, "apart");
    });
  }

  /** Browsers that block storage throw as soon as it is named. */
  #use<T>(action: (storage: Storage) => T): T | undefined {
    try {
      return action(sessionStorage.getItem(this.#prefix) ? sessionStorage : localStorage);
    } catch {
      return undefined;
    }
  }
}
