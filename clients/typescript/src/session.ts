/** One player's logins and connections. Bytes and time go in; bytes and events come out. */

import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { Clock, ROUND_TRIP_SAMPLES } from "./clock.js";
import { Datagrams, MAX_DATAGRAM_BYTES } from "./datagrams.js";
import * as wire from "./generated/gamegrid/client/v1/client_pb.js";
import { readEntries } from "./generations.js";
import { Outbox, type OutgoingInput } from "./outbox.js";
import { hex } from "./records.js";
import type { Position } from "./track.js";
import { ADDITIONS, type Change, View } from "./view.js";

export type Credential =
  | {
      /**
       * A signed login token. As a client may log in again much later, give a function that fetches
       * one. It is called before each login, and again if it fails or takes over 10 seconds.
       */
      readonly token: string | (() => string | Promise<string>);
    }
  | {
      /** The guest's name. */
      readonly guest: string;
      /** The `guestSecret` of an earlier welcome, to play the same character. */
      readonly secret?: string | null | undefined;
    };

export interface Rules {
  readonly name: string;
  readonly version: number;
  readonly width: number;
  readonly height: number;
  readonly tickRate: number;
  readonly viewRadius: number;
  readonly positionTolerance: number;
  readonly maxStep: number;
  /** How long the world holds each input back, to absorb jitter. */
  readonly inputDelayTicks: number;
}

export interface Welcome {
  /** The id of the player's entity. */
  readonly id: string;
  readonly key: string;
  readonly rules: Rules;
  /** For a guest: what to store, and to give as the credential's `secret` next time. */
  readonly guestSecret: string | undefined;
  /** Empty unless the game has fields that the client's schema lacks. Generated code runs it. */
  readonly translation: Uint8Array;
}

export interface SendOptions {
  /**
   * A number from 1 makes earlier inputs of the same kind pointless, as a new aim does. The world
   * drops those that still wait when this one is due, back to the last input without a kind.
   */
  readonly kind?: number;
  /** If false, the input names no tick. Then it is never late, and causes no rollback. */
  readonly timed?: boolean;
  /** The default is `performance.now()`. */
  readonly nowMs?: number;
}

/** Why a connection or a login ended. */
export interface Closure {
  /** A `CloseReason` in lower case, such as `logged_out` or `replaced`, or else `unreachable`. */
  readonly reason: string;
  /** For people. Show it as text. */
  readonly message: string;
  /** If the player is banned: until when, as `Date.now()` counts. `Infinity` is for good. */
  readonly bannedUntilMs?: number;
}

export type SessionEvent =
  | Change
  | readonly ["welcome", Welcome, resumed: boolean]
  | readonly ["upgrade", Welcome]
  | readonly ["queued", position: number]
  | readonly ["tick", number]
  | readonly ["emit", Uint8Array, Position]
  | readonly ["publication", topic: string, Uint8Array]
  | readonly ["gap"]
  | readonly ["expired", lostInputs: number]
  | readonly ["pause", "waiting" | "stopped"]
  | readonly ["unpause"]
  | readonly ["move", wire.Move]
  | readonly ["farewell", wire.Close];

const VERSION = 1;
const MAX_KIND = 2 ** 32 - 1;
const PING_INTERVAL_MS = 2000;
/** The first pings come quickly, to have a fair round trip soon. */
const EARLY_PING_INTERVAL_MS = 400;

export class Session {
  readonly view = new View();
  readonly clock = new Clock();
  readonly outbox = new Outbox();
  welcome: Welcome | undefined;
  applied = 0;
  appliedTick = 0;
  paused = false;
  leaving = false;
  readonly #credential: Credential;
  readonly #schema: Uint8Array | undefined;
  /** With the attempt, it keeps an abandoned login from replacing a later one. */
  readonly #clientId = crypto.getRandomValues(new BigUint64Array(1))[0];
  #attempt = 0;
  #resumeToken: Uint8Array | undefined;
  /** With it, a resume goes on with the next publication. */
  #bookmark: wire.Bookmark | undefined;
  #maxInputBytes = 0;
  #connection = new Connection();
  /** The second connection, from a `Move` until it is welcomed or given up. */
  #move: { readonly ticket: Uint8Array; received: number } | undefined;

  constructor(credential: Credential, schema?: Uint8Array) {
    this.#schema = schema;
    this.#credential = credential;
  }

  /** The game's function for tokens, if the next hello needs one from it. */
  get tokenSource(): (() => string | Promise<string>) | undefined {
    const token = "token" in this.#credential ? this.#credential.token : undefined;
    return typeof token === "function" && !this.#resumeToken ? token : undefined;
  }

  get queuePosition(): number | undefined {
    return this.#connection.queuePosition;
  }

  /** Starts a connection, and returns its first message. */
  hello(freshToken = "", wantsDatagrams = false): Uint8Array<ArrayBuffer> {
    this.#connection = new Connection();
    return this.#hello({ bookmark: this.#bookmark }, wantsDatagrams, freshToken);
  }

  /** The first message of the second connection, which the event `move` asks for. */
  moveHello(wantsDatagrams: boolean): Uint8Array<ArrayBuffer> {
    return this.#hello({ ticket: this.#move?.ticket }, wantsDatagrams);
  }

  /**
   * Looks at a message of the second connection. If the move has `arrived`, that is the connection
   * from now on, and this message is the first to `receive`. Throws if it is malformed.
   */
  followMove(bytes: Uint8Array, hasDatagrams: boolean): "waiting" | "arrived" | "refused" {
    if (!this.#move) return "refused";
    const kinds = fromBinary(wire.ServerMessageSchema, bytes).notices.map(({ kind }) => kind.case);
    if (!kinds.includes("welcome")) {
      this.#move.received++;
      return kinds.includes("close") ? "refused" : "waiting";
    }
    this.#connection = new Connection();
    this.#connection.received = this.#move.received;
    this.#connection.isArriving = true;
    if (hasDatagrams) this.#connection.datagrams = new Datagrams();
    this.#move = undefined;
    return "arrived";
  }

  abandonMove(): void {
    this.#move = undefined;
  }

  /** Queues an input for the first tick that it can reach, and returns the tick that it is due in. */
  send(
    payload: Uint8Array,
    nowMs: number,
    { kind = 0, timed = true }: SendOptions = {},
  ): { seq: number; tick: number } | undefined {
    if (!this.#resumeToken || this.leaving) return undefined;
    if (payload.length > this.#maxInputBytes) {
      throw new RangeError(
        `the input has ${payload.length} bytes, and the limit is ${this.#maxInputBytes}`,
      );
    }
    if (!Number.isInteger(kind) || kind < 0 || kind > MAX_KIND) {
      throw new RangeError(`the kind is ${kind}, and must be a whole number from 0 to ${MAX_KIND}`);
    }
    const tick = this.view.tick && Math.floor(this.clock.arrivalTick(nowMs)) + 1;
    const delay = this.clock.inputDelayTicks;
    const seq = this.outbox.push({
      payload: new Uint8Array(payload),
      tick: BigInt(timed && tick ? tick - delay : 0),
      seenTick: BigInt(Math.floor(this.clock.renderTick(nowMs))),
      kind,
      sentMillis: !timed && delay ? nowMs >>> 0 : 0,
    });
    return seq === undefined ? undefined : { seq, tick };
  }

  /** Throws if the message is malformed. */
  receive(bytes: Uint8Array, nowMs: number): SessionEvent[] {
    const { notices, update, pong, bookmark } = fromBinary(wire.ServerMessageSchema, bytes);
    if (bookmark?.subscriptions.length === 0 && this.#bookmark)
      bookmark.subscriptions = this.#bookmark.subscriptions;
    this.#bookmark = bookmark ?? this.#bookmark;
    this.#connection.received++;
    this.#readPong(pong, nowMs);
    const events = notices.flatMap((notice) => this.#readNotice(notice));
    return update ? events.concat(this.#readUpdate(update, nowMs)) : events;
  }

  /** Whether datagrams come, but inputs do not seem to reach the gateway. */
  get isOneWay(): boolean {
    return this.#connection.datagrams?.path.isOneWay ?? false;
  }

  /** Throws if the datagram is malformed. */
  receiveDatagram(bytes: Uint8Array, nowMs: number): SessionEvent[] {
    const datagram = fromBinary(wire.ServerDatagramSchema, bytes);
    if (!this.#connection.datagrams?.read(datagram, nowMs, this.clock.roundTripMs)) return [];
    this.#readPong(datagram.pong, nowMs);
    const { view, outbox } = this;
    const [before, tick] = [view.tick, Number(datagram.tick)];
    const changes = view.follow(tick, readEntries(datagram.tracks, tick));
    this.#takeAppliedOfDatagram();
    outbox.commit(outbox.base + Number(datagram.committed));
    return view.tick > before ? this.#finishUpdate(changes, nowMs) : changes;
  }

  /** The next message to send, if there is any. */
  poll(nowMs: number): Uint8Array<ArrayBuffer> | undefined {
    const connection = this.#connection;
    const { limits, datagrams } = connection;
    if (!limits || connection.loggedOut) return undefined;
    const inputs = this.#takeInputs(limits, nowMs);
    const logout = this.leaving && !this.#move && !this.outbox.hasUnsent;
    const bookmark = connection.isArriving ? (this.#bookmark ?? {}) : undefined;
    // Where there are datagrams, they carry both of these.
    const [ping, received] = datagrams ? [0, 0] : [connection.takePing(nowMs), connection.received];
    const owed = received - connection.acknowledged >= Math.max(1, limits.acknowledgeEvery);
    if (inputs.length === 0 && !ping && !logout && !bookmark && !owed) return undefined;
    connection.acknowledged = received;
    connection.loggedOut = logout;
    connection.isArriving = false;
    return encode({ inputs, received: BigInt(received), ping, logout, bookmark });
  }

  /** The datagram to send, if there is any, once `poll` has no more messages. */
  pollDatagram(nowMs: number): Uint8Array<ArrayBuffer> | undefined {
    const connection = this.#connection;
    if (!connection.datagrams?.isDue) return undefined;
    return connection.datagrams.write(connection.received, connection.takePing(nowMs), nowMs);
  }

  /** A logout that does not wait for the inputs that are held back, unless one has been sent. */
  hastyLogout(): Uint8Array<ArrayBuffer> | undefined {
    return this.#connection.loggedOut ? undefined : encode({ logout: true });
  }

  /** The inputs of the next message. */
  #takeInputs(limits: wire.Limits, nowMs: number): OutgoingInput[] {
    const { datagrams } = this.#connection;
    if (!datagrams) return this.outbox.take(limits, nowMs);
    // The inputs of a datagram may join them.
    const maxMessageBytes = limits.maxMessageBytes - MAX_DATAGRAM_BYTES;
    const fresh = this.outbox.take({ ...limits, maxMessageBytes }, nowMs);
    return datagrams.route(fresh, this.leaving, nowMs);
  }

  #hello(
    place: { bookmark: wire.Bookmark | undefined } | { ticket: Uint8Array | undefined },
    wantsDatagrams: boolean,
    freshToken = "",
  ): Uint8Array<ArrayBuffer> {
    const credential = this.#resumeToken
      ? ({ case: "resumeToken", value: this.#resumeToken } as const)
      : this.#loginCredential(freshToken);
    const identity = { clientId: this.#clientId, attempt: ++this.#attempt, schema: this.#schema };
    const additions = [...ADDITIONS, wire.Addition.MOVES];
    if (wantsDatagrams) additions.push(wire.Addition.DATAGRAMS);
    return encode({ hello: { version: VERSION, additions, credential, ...place, ...identity } });
  }

  #loginCredential(freshToken: string) {
    const given = this.#credential;
    if ("token" in given) {
      const value = typeof given.token === "string" ? given.token : freshToken;
      return { case: "token", value } as const;
    }
    const secret = this.welcome?.guestSecret ?? given.secret ?? "";
    return { case: "guest", value: { name: given.guest, secret } } as const;
  }

  #readNotice({ kind }: wire.Notice): SessionEvent[] {
    switch (kind.case) {
      case "welcome":
        return this.#readWelcome(kind.value);
      case "upgrade":
        return this.#readUpgrade(kind.value);
      case "publication":
        return [["publication", kind.value.topic, kind.value.payload]];
      case "gap":
        return [["gap"]];
      case "pause":
        return this.#readPause(kind.value);
      case "close":
        return this.#readClose(kind.value);
      case "queued":
        this.#connection.queuePosition = kind.value.position;
        return [["queued", kind.value.position]];
      case "move":
        if (this.#move || this.leaving || !this.#connection.limits) return [];
        this.#move = { ticket: kind.value.ticket, received: 0 };
        return [["move", kind.value]];
      case undefined:
        return [];
    }
  }

  #readPause({ reason, tick }: wire.Pause): SessionEvent[] {
    const { datagrams } = this.#connection;
    if (datagrams && datagrams.tick > tick) return [];
    if (datagrams) datagrams.pausedAfter = Number(tick);
    this.paused = true;
    return [["pause", reason === wire.PauseReason.STOPPED ? "stopped" : "waiting"]];
  }

  /** A login that ends unasked is followed by another. Any other end is the gateway's to judge. */
  #readClose(close: wire.Close): SessionEvent[] {
    if (close.reason !== wire.CloseReason.LOGGED_OUT || this.leaving) return [["farewell", close]];
    const events: SessionEvent[] = [];
    if (this.#resumeToken) events.push(["expired", this.outbox.expire()]);
    if (this.#bookmark) events.push(["gap"]);
    this.#resumeToken = this.#bookmark = this.#connection.limits = undefined;
    this.applied = this.outbox.base;
    return [...events, ["farewell", { ...close, retry: true }]];
  }

  #readWelcome(welcome: wire.Welcome): SessionEvent[] {
    const rules = welcome.rules ?? create(wire.RulesSchema);
    const limits = welcome.limits ?? create(wire.LimitsSchema);
    const resumed = this.#resumeToken !== undefined;
    const isUpgraded = rules.version !== this.welcome?.rules.version;
    const guestSecret = welcome.guestSecret || this.welcome?.guestSecret;
    const { key, translation } = welcome;
    this.welcome = { id: hex(welcome.entityId), key, rules, guestSecret, translation };
    this.#resumeToken = welcome.resumeToken;
    this.#maxInputBytes = limits.maxInputBytes;
    this.#connection.limits = limits;
    this.#connection.queuePosition = undefined;
    this.clock.tickMs = 1000 / Math.max(1, rules.tickRate);
    this.clock.inputDelayTicks = rules.inputDelayTicks;
    this.view.connect(this.#connection.datagrams !== undefined);
    this.outbox.restart();
    if (!this.#connection.isArriving) return [["welcome", this.welcome, resumed]];
    // The old connection may have been left just before its notice of an upgrade.
    return isUpgraded ? [["upgrade", this.welcome]] : [];
  }

  #readUpgrade({ rules, translation, restartsView }: wire.Upgrade): SessionEvent[] {
    if (!this.welcome || !rules) throw new Error("an upgrade is incomplete, or came too early");
    this.welcome = { ...this.welcome, rules, translation };
    this.clock.inputDelayTicks = rules.inputDelayTicks;
    if (restartsView) this.view.restart();
    return [["upgrade", this.welcome]];
  }

  #readPong(pong: wire.Pong | undefined, nowMs: number): void {
    const { ping, pingedMs } = this.#connection;
    if (pong?.ping === ping) this.clock.noteRoundTrip(nowMs - pingedMs - pong.heldMicros / 1000);
  }

  #readUpdate(update: wire.Update, nowMs: number): SessionEvent[] {
    const emits = update.emits.map(({ x, y, z, payload }): SessionEvent => [
      "emit",
      payload,
      { x, y, z },
    ]);
    const isWhole = !this.#connection.datagrams || !this.view.isStarted;
    const events = [...(isWhole ? this.view.apply(update) : this.view.amend(update)), ...emits];
    if (update.applied !== undefined) this.applied = this.outbox.base + Number(update.applied);
    if (isWhole || update.applied !== undefined) this.appliedTick = Number(update.tick);
    this.#takeAppliedOfDatagram();
    this.outbox.commit(this.outbox.base + Number(update.committed));
    return isWhole ? this.#finishUpdate(events, nowMs) : events;
  }

  /** Takes the latest datagram's `applied`, unless the player's own parts for it are still to come. */
  #takeAppliedOfDatagram(): void {
    const { datagrams } = this.#connection;
    if (!datagrams || !this.view.isStarted || this.view.isOwnBehind) return;
    if (datagrams.tick < this.appliedTick) return;
    [this.applied, this.appliedTick] = [this.outbox.base + datagrams.applied, datagrams.tick];
  }

  #finishUpdate(events: SessionEvent[], nowMs: number): SessionEvent[] {
    if (this.paused && this.view.tick > (this.#connection.datagrams?.pausedAfter ?? -1)) {
      events.unshift(["unpause"]);
      this.paused = false;
    }
    this.clock.noteUpdate(this.view.tick, nowMs);
    events.push(["tick", this.view.tick]);
    return events;
  }
}

export function closureOf({ reason, message, ban }: wire.Close): Closure {
  const name = wire.CloseReasonSchema.values.find(
    ({ number }) => number === reason.valueOf(),
  )?.localName;
  const closure = { reason: name?.toLowerCase() ?? "unspecified", message };
  return ban ? { ...closure, bannedUntilMs: Number(ban.untilUnixMs) || Infinity } : closure;
}

/** What starts again with each connection. */
class Connection {
  /** Known once it is welcomed. */
  limits: wire.Limits | undefined;
  queuePosition: number | undefined;
  received = 0;
  acknowledged = 0;
  ping = 0;
  pingedMs = -Infinity;
  loggedOut = false;
  /** It came of a move, and has yet to send the bookmark. */
  isArriving = false;
  /** Only on WebTransport. */
  datagrams: Datagrams | undefined;

  /** The number of the ping to send now, or 0. */
  takePing(nowMs: number): number {
    const intervalMs = this.ping < ROUND_TRIP_SAMPLES ? EARLY_PING_INTERVAL_MS : PING_INTERVAL_MS;
    if (nowMs - this.pingedMs < intervalMs) return 0;
    this.pingedMs = nowMs;
    return ++this.ping;
  }
}

function encode(
  message: MessageInitShape<typeof wire.ClientMessageSchema>,
): Uint8Array<ArrayBuffer> {
  return toBinary(wire.ClientMessageSchema, create(wire.ClientMessageSchema, message));
}
