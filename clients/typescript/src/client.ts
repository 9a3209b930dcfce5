/** Drives a session over a socket, and opens another when that breaks or the player is moved. */

import type { Entity } from "./entity.js";
import { type ClientEvents, Listeners } from "./events.js";
import type { Close, Move } from "./generated/gamegrid/client/v1/client_pb.js";
import {
  type Closure,
  closureOf,
  type Credential,
  type SendOptions,
  Session,
  type SessionEvent,
  type Welcome,
} from "./session.js";
import { ABANDON_CODE, LOGOUT_CODE, type Socket } from "./socket.js";
import { WebTransportSocket } from "./webtransport.js";

export interface ClientOptions {
  /** Gateways of one world, as `ws://` or `wss://` addresses. They are tried in turn. */
  readonly urls: readonly string[];
  readonly credential: Credential;
  /**
   * How long to go on trying without a connection. By default the first login and a logout get a
   * minute, and a client that has played never gives up. Time in the queue does not count.
   */
  readonly giveUpAfterMs?: number;
  /** The game's types, for the gateway to check. The generated `GameClient` sets it. */
  readonly schema?: Uint8Array;
  /** The default is the global one. Node.js has none before version 22: give it that of `ws`. */
  readonly WebSocket?: new (url: string) => Socket;
  /** If false, the client stays on WebSocket although a gateway offers WebTransport. */
  readonly webTransport?: boolean;
}

const LOGGED_OUT: Closure = { reason: "logged_out", message: "logged out" };
const SILENCE_MS = 5000;
/** A datagram comes about every 100 ms. */
const DATAGRAM_SILENCE_MS = 800;
/** How long the client stays on WebSocket after a break of WebTransport. */
const DATAGRAM_PAUSE_MS = 60_000;
/** The end of a deadline, which starts anew after a page has stalled. */
const GRACE_MS = 200;
/** The gateway says nothing while a login waits, for up to 10 s. */
const LOGIN_MS = 12_000;
const MOVE_MS = 4000;
const SECURE = /^wss:/i;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;
const DEFAULT_GIVE_UP_MS = 60_000;

/** A player. It connects at once, and resumes or logs in again by itself until the event `close`. */
export class Client {
  readonly #options: ClientOptions;
  readonly #WebSocket: new (url: string) => Socket;
  readonly #session: Session;
  readonly #listeners = new Listeners();
  #socket: Socket | undefined;
  /** The address of the last WebSocket. */
  #url = "";
  /** Either the socket's deadline or the next attempt. */
  #timer: ReturnType<typeof setTimeout> | undefined;
  #move: SecondSocket | undefined;
  #noDatagramsUntilMs = -Infinity;
  #connected = false;
  #closed = false;
  #attempts = 0;
  #failures = 0;
  #offlineSinceMs = performance.now();

  constructor(options: ClientOptions) {
    if (options.urls.length === 0)
      throw new Error("`urls` is empty: give the address of a gateway");
    if (!options.WebSocket && !("WebSocket" in globalThis)) {
      throw new Error(
        "there is no global WebSocket: pass that of the `ws` package as the option `WebSocket`",
      );
    }
    this.#options = options;
    this.#WebSocket = options.WebSocket ?? WebSocket;
    this.#session = new Session(options.credential, options.schema);
    this.#timer = setTimeout(() => {
      this.#connect();
    });
    if ("onpagehide" in globalThis) addEventListener("pagehide", this.#leaveWithPage);
  }

  /** Who the player is, and the world's rules, once the login has succeeded. */
  get welcome(): Welcome | undefined {
    return this.#session.welcome;
  }

  /** Whether there is a welcomed connection right now. */
  get connected(): boolean {
    return this.#connected;
  }

  /** What the connection runs on. Each login and resume starts on WebSocket. */
  get transport(): "websocket" | "webtransport" {
    return this.#socket instanceof WebTransportSocket ? "webtransport" : "websocket";
  }

  get paused(): boolean {
    return this.#session.paused;
  }

  /** The tick of the latest update, or 0. */
  get tick(): number {
    return this.#session.view.tick;
  }

  /** The layer of everything in view. */
  get layer(): number {
    return this.#session.view.layer;
  }

  /** What is in view in the latest update, by id. */
  get entities(): ReadonlyMap<string, Entity> {
    return this.#session.view.entities;
  }

  /** The player's own entity. */
  get me(): Entity | undefined {
    return this.welcome && this.entities.get(this.welcome.id);
  }

  /** The number of the last input that `me` has applied. A rollback can lower it. */
  get applied(): number {
    return this.#session.applied;
  }

  /**
   * The tick after which `me` had applied that input. It is `tick`, except on WebTransport while the
   * player's own parts and the datagrams are out of step.
   */
  get appliedTick(): number {
    return this.#session.appliedTick;
  }

  /** The number of the last input that is durable. */
  get committed(): number {
    return this.#session.outbox.committed;
  }

  /** The number of the present login's first input. Numbers go on rising through logins. */
  get firstInput(): number {
    return this.#session.outbox.base + 1;
  }

  get roundTripMs(): number {
    return this.#session.clock.roundTripMs;
  }

  /** The tick to draw others at, with a fraction. Inputs carry it, for lag compensation. */
  renderTick(nowMs = performance.now()): number {
    return this.#session.clock.renderTick(nowMs);
  }

  /**
   * The tick, with a fraction, that the world will have reached when an input sent now has arrived
   * and waited out the game's input delay.
   */
  arrivalTick(nowMs = performance.now()): number {
    return this.#session.clock.arrivalTick(nowMs);
  }

  /** What was in view at a recent tick, such as the render tick. Some of it has left since. */
  entitiesAt(tick: number): Entity[] {
    return this.#session.view.at(tick);
  }

  /** Adds a listener, and returns the function that removes it. */
  on<Name extends keyof ClientEvents>(
    name: Name,
    listener: (...details: ClientEvents[Name]) => void,
  ): () => void {
    return this.#listeners.add(name, listener);
  }

  /**
   * Sends an input, which the player's entity gets exactly once, also through a resume, unless it is
   * superseded, or late in a game that drops such inputs.
   * Returns its number and the tick that it is due in, or `undefined` if it is refused: before
   * the first welcome, from `expired` to the next, after the logout, and while 1,024 inputs are uncommitted.
   * Throws if it is larger than the gateway allows.
   */
  send(payload: Uint8Array, options: SendOptions = {}): { seq: number; tick: number } | undefined {
    const { nowMs = performance.now() } = options;
    const sent = this.#closed ? undefined : this.#session.send(payload, nowMs, options);
    this.#flush();
    return sent;
  }

  /**
   * Sends the last inputs and ends the login. With no connection it resumes first if any input is
   * not committed, and otherwise leaves the login to expire.
   */
  async logout(): Promise<void> {
    if (this.#closed) return;
    const closed = new Promise((resolve) => this.on("close", resolve));
    this.#session.leaving = true;
    // The other gateway knows of no move until it has the hello, and blocked UDP takes seconds to fail.
    if (this.#move?.isGreeted === false) this.#stay();
    else if (this.#connected) this.#flush();
    else if (this.#session.outbox.isEmpty) this.#close(LOGGED_OUT);
    await closed;
  }

  #connect(redirect = ""): void {
    const { urls } = this.#options;
    const url = redirect || (urls[this.#attempts++ % urls.length] ?? "");
    try {
      [this.#socket, this.#url] = [this.#listen(new this.#WebSocket(url), url), url];
    } catch (error) {
      this.#retry(unreachable(`${url} cannot be opened: ${String(error)}`));
      return;
    }
    this.#expectWithin(SILENCE_MS, `${url} does not answer`);
  }

  /** The socket's events count for as long as it is the connection, or that of a move. */
  #listen(socket: Socket, url: string): Socket {
    socket.binaryType = "arraybuffer";
    socket.addEventListener("open", () => {
      if (socket === this.#move?.socket) {
        this.#move.isGreeted = true;
        socket.send(this.#session.moveHello(this.#wantsDatagrams));
      }
      if (socket !== this.#socket) return;
      this.#expectWithin(LOGIN_MS, `${url} does not answer the login`);
      void this.#greet(socket);
    });
    socket.addEventListener("message", ({ data }) => {
      if (socket === this.#move?.socket) this.#followMove(this.#move, data);
      if (socket === this.#socket)
        this.#receive((nowMs) => this.#session.receive(bytesOf(data), nowMs));
    });
    if (socket instanceof WebTransportSocket) {
      socket.addEventListener("datagram", ({ data }) => {
        if (socket === this.#socket)
          this.#receive((nowMs) => this.#session.receiveDatagram(data as Uint8Array, nowMs));
      });
    }
    for (const type of ["close", "error"] as const) {
      socket.addEventListener(type, () => {
        if (socket === this.#move?.socket) this.#stay();
        if (socket === this.#socket) this.#retry(unreachable(`the connection to ${url} failed`));
      });
    }
    return socket;
  }

  get #wantsDatagrams(): boolean {
    return (this.#options.webTransport ?? true) && WebTransportSocket.isSupported;
  }

  /** The login never goes from an encrypted connection to one in clear text. */
  #mayMoveTo(url: string): boolean {
    if (url.startsWith("https:")) return performance.now() >= this.#noDatagramsUntilMs;
    return SECURE.test(url) || !SECURE.test(this.#url);
  }

  #startMove(move: Move): void {
    if (!this.#mayMoveTo(move.url)) {
      this.#stay();
      return;
    }
    try {
      const url = move.url.replace("{host}", () => new URL(this.#url).hostname);
      const socket = url.startsWith("https:")
        ? new WebTransportSocket(url, move.certificateHash)
        : new this.#WebSocket(url);
      const timer = setTimeout(this.#stay, MOVE_MS);
      this.#move = { socket: this.#listen(socket, url), url, timer, isGreeted: false };
    } catch {
      this.#stay();
    }
  }

  #followMove({ socket, url }: SecondSocket, data: unknown): void {
    let progress;
    try {
      progress = this.#session.followMove(bytesOf(data), socket instanceof WebTransportSocket);
    } catch {
      progress = "refused";
    }
    if (progress === "refused") this.#stay();
    if (progress !== "arrived") return;
    const old = this.#socket;
    this.#socket = this.#endMove();
    if (this.transport === "websocket") this.#url = url;
    old?.close(ABANDON_CODE);
  }

  /** Gives a move up, and sends a logout that it has held back. */
  readonly #stay = (): void => {
    this.#endMove()?.close(ABANDON_CODE);
    this.#flush();
  };

  /** Returns the second socket, if there was one. */
  #endMove(): Socket | undefined {
    const move = this.#move;
    this.#move = undefined;
    this.#session.abandonMove();
    clearTimeout(move?.timer);
    return move?.socket;
  }

  /** A token is fetched only now, so that it is fresh, and is not fetched while no gateway answers. */
  async #greet(socket: Socket): Promise<void> {
    const source = this.#session.tokenSource;
    let token;
    try {
      token = source && (await source());
    } catch (error) {
      this.#listeners.report(error);
      if (socket === this.#socket) this.#retry(unreachable(`there is no token: ${String(error)}`));
      return;
    }
    if (socket === this.#socket) socket.send(this.#session.hello(token, this.#wantsDatagrams));
  }

  /** A browser closes the socket of a page as a proxy does, which would leave the login standing. */
  readonly #leaveWithPage = (event: { persisted: boolean }): void => {
    if (event.persisted) return;
    this.#session.leaving = true;
    this.#stay();
    // No code of closing is a logout there.
    const logout = this.transport === "webtransport" && this.#session.hastyLogout();
    if (logout) this.#socket?.send(logout);
    this.#close(LOGGED_OUT, LOGOUT_CODE);
  };

  #receive(read: (nowMs: number) => SessionEvent[]): void {
    let events: SessionEvent[];
    try {
      events = read(performance.now());
    } catch (error) {
      this.#close({
        reason: "malformed",
        message: `a message of the gateway cannot be read: ${String(error)}`,
      });
      return;
    }
    const silenceMs = this.transport === "webtransport" ? DATAGRAM_SILENCE_MS : SILENCE_MS;
    if (!this.#session.isOneWay) this.#expectWithin(silenceMs, "the gateway fell silent");
    if (this.#session.queuePosition)
      [this.#offlineSinceMs, this.#failures] = [performance.now(), 0];
    for (const event of events) {
      if (this.#closed) return;
      if (event[0] === "farewell") {
        if (event[1].retry) this.#retry(closureOf(event[1]), event[1]);
        else this.#close(closureOf(event[1]));
        return;
      }
      if (event[0] === "welcome") [this.#connected, this.#failures] = [true, 0];
      if (event[0] === "move") this.#startMove(event[1]);
      else this.#listeners.announce(event);
    }
    this.#flush();
  }

  #flush(): void {
    for (let bytes; this.#connected && (bytes = this.#session.poll(performance.now()));)
      this.#socket?.send(bytes);
    if (!(this.#socket instanceof WebTransportSocket)) return;
    const datagram = this.#session.pollDatagram(performance.now());
    if (datagram) this.#socket.sendDatagram(datagram);
  }

  /** It takes two timers, so that a page that was busy first reads what has come meanwhile. */
  #expectWithin(ms: number, complaint: string): void {
    const giveUp = () => {
      this.#retry(unreachable(complaint));
    };
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => (this.#timer = setTimeout(giveUp, GRACE_MS)), ms - GRACE_MS);
  }

  #retry(why: Closure, advice?: Close): void {
    if (this.#connected) this.#offlineSinceMs = performance.now();
    const hadDatagrams = this.transport === "webtransport";
    if (hadDatagrams) this.#noDatagramsUntilMs = performance.now() + DATAGRAM_PAUSE_MS;
    const isPlaying = this.welcome && !this.#session.leaving;
    const patienceMs = this.#options.giveUpAfterMs ?? (isPlaying ? Infinity : DEFAULT_GIVE_UP_MS);
    const isDone = this.#session.leaving && this.#session.outbox.isEmpty;
    if (isDone || performance.now() - this.#offlineSinceMs >= patienceMs) {
      this.#close(why);
      return;
    }
    this.#disconnect();
    // The random share keeps the clients of a dead gateway from all returning at once.
    const backoffMs =
      Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LONGEST_RETRY_MS) *
      (0.5 + Math.random() / 2);
    this.#timer = setTimeout(
      () => {
        this.#connect(advice?.redirectUrl);
      },
      (hadDatagrams && !advice ? 0 : backoffMs) + (advice?.retryAfterMillis ?? 0),
    );
    this.#listeners.announce(["reconnecting", why]);
  }

  #close(why: Closure, code = ABANDON_CODE): void {
    if ("onpagehide" in globalThis) removeEventListener("pagehide", this.#leaveWithPage);
    this.#disconnect(code);
    this.#closed = true;
    this.#listeners.announce(["close", why]);
  }

  #disconnect(code = ABANDON_CODE): void {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = undefined;
    this.#connected = false;
    this.#endMove()?.close(ABANDON_CODE);
    socket?.close(code);
  }
}

/** The socket of a move, until it is welcomed or given up. */
interface SecondSocket {
  readonly socket: Socket;
  readonly url: string;
  /** Its deadline. */
  readonly timer: ReturnType<typeof setTimeout>;
  isGreeted: boolean;
}

function bytesOf(data: unknown): Uint8Array {
  if (!(data instanceof ArrayBuffer)) throw new Error("it is text");
  return new Uint8Array(data);
}

function unreachable(message: string): Closure {
  return { reason: "unreachable", message };
}
