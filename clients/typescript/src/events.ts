/** What a client tells its game, and how. */

import type { Entity } from "./entity.js";
import type { Closure, Welcome } from "./session.js";
import type { Position } from "./track.js";

/** The arguments of each event. An update is applied in full before any of its events. */
export interface ClientEvents {
  /** A login, or a resume of it, succeeded. After `expired` comes one that is not `resumed`. */
  welcome: [welcome: Welcome, resumed: boolean];
  /** Another build of the game runs the world. The login, the connection and the inputs go on. */
  upgrade: [welcome: Welcome];
  /** The world is full, and the login waits. 1 is the next to get in. It comes with each change. */
  queued: [position: number];
  enter: [entity: Entity];
  /** Its parts or its course changed. Going straight on is no change. */
  update: [entity: Entity];
  /** It is out of view, or `gone` from the world. */
  leave: [entity: Entity, gone: boolean];
  emit: [payload: Uint8Array, position: Position];
  /** The last event of each update. On WebTransport, what the stream brings of it can follow. */
  tick: [tick: number];
  /** Each comes once and in order, also through a resume. */
  publication: [topic: string, payload: Uint8Array];
  /**
   * Publications may be missing here: the client was too far behind, or its topics changed while
   * it had no connection.
   */
  gap: [];
  /** The player's part of the world stands still, until `unpause`. */
  pause: [reason: "waiting" | "stopped"];
  unpause: [];
  /** A connection failed or broke, and another will be tried. */
  reconnecting: [why: Closure];
  /**
   * The login has ended unasked, as after a sleep or a restart of the server, and the client will
   * log in again. The world may or may not have applied the last `lostInputs` inputs. They are not
   * sent again, and from now on count as applied and committed.
   */
  expired: [lostInputs: number];
  /** The last event: after a logout, a kick, a refusal, or a newer login of the same player. */
  close: [why: Closure];
  /**
   * A listener or the token's function threw, and the client went on. If nothing listens for this,
   * the error is shown in the console.
   */
  error: [error: unknown];
}

type AnyEvent = {
  [Name in keyof ClientEvents]: readonly [Name, ...ClientEvents[Name]];
}[keyof ClientEvents];

export class Listeners {
  readonly #all = new Map<keyof ClientEvents, Set<(...details: never) => void>>();

  /** Returns the function that removes it. */
  add<Name extends keyof ClientEvents>(
    name: Name,
    listener: (...details: ClientEvents[Name]) => void,
  ): () => void {
    const listeners = this.#all.get(name) ?? new Set();
    this.#all.set(name, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  announce([name, ...details]: AnyEvent): void {
    for (const listener of this.#all.get(name) ?? []) {
      try {
        (listener as (...details: unknown[]) => void)(...details);
      } catch (error) {
        if (name === "error") show(error);
        else this.report(error);
      }
    }
  }

  report(error: unknown): void {
    if (this.#all.get("error")?.size) this.announce(["error", error]);
    else show(error);
  }
}

/** In a page it counts as uncaught, for the tools that collect those. Node.js would exit on that. */
function show(error: unknown): void {
  if ("document" in globalThis) reportError(error);
  else console.error(error);
}
