"""One player's logins and connections, with no IO. Bytes and time go in, and bytes come out."""

import itertools
import math
import secrets
from collections import deque
from dataclasses import dataclass

from gamegrid.client.v1 import client_pb2 as wire

from .clock import Clock
from .view import View


class Session:
    def __init__(self, guest: wire.Guest | None) -> None:
        """Without a `guest` it logs in with tokens."""
        self.view = View()
        self.clock = Clock()
        self.welcome = wire.Welcome()
        self.guest = guest
        # The numbers of inputs go on rising through logins. On the wire each login counts from 1.
        self.applied = self.committed = self._base = 0
        self.pending: deque[wire.Input] = deque()
        self.lost_inputs = self.logins = self.connections = self.queue_position = 0
        self.is_paused = False
        # The last word on the present connection.
        self.close: wire.Close | None = None
        self._hello = wire.Hello(version=_VERSION, client_id=secrets.randbits(64))
        self._is_leaving = False
        self._connection = _Connection()

    @property
    def has_login(self) -> bool:
        """Whether the next connection resumes."""
        return bool(self._hello.resume_token)

    @property
    def has_ended(self) -> bool:
        return self.close is not None and not self.close.retry

    def hello(self, token: str = "") -> bytes:
        """Starts a connection, and returns its first message."""
        self._connection, self.close = _Connection(), None
        self._hello.attempt += 1
        if self.has_login:
            pass
        elif self.guest is None:
            self._hello.token = token
        else:
            self._hello.guest.CopyFrom(self.guest)
        return wire.ClientMessage(hello=self._hello).SerializeToString()

    def send(self, payload: bytes, now: float, *, kind: int = 0, timed: bool = False) -> int:
        limits = self.welcome.limits
        if len(payload) > limits.max_input_bytes:
            raise ValueError(f"an input may have {limits.max_input_bytes} bytes")
        if len(self.pending) >= limits.max_pending_inputs:
            raise BufferError("too many inputs are not committed: call `receive` first")
        seq = self.committed + len(self.pending) + 1
        new = wire.Input(seq=seq - self._base, payload=payload, seen_tick=self.view.tick, kind=kind)
        if timed and self.view.tick:
            new.tick = self.clock.input_tick(now)
        elif self.welcome.rules.input_delay_ticks:
            new.sent_millis = int(now * 1000) % 2**32
        self.pending.append(new)
        return seq

    def log_out(self) -> None:
        self._is_leaving = True
        if not self.has_login and not self.pending:
            self.close = wire.Close(reason=wire.CLOSE_REASON_LOGGED_OUT, message="logged out")

    def receive(self, data: bytes, now: float) -> wire.ServerMessage:
        message, connection = wire.ServerMessage.FromString(data), self._connection
        connection.received += 1
        self.view.read(message)
        if message.HasField("bookmark"):
            kept, new = self._hello.bookmark, message.bookmark
            kept.tick, kept.index = new.tick, new.index
            kept.subscriptions = new.subscriptions or kept.subscriptions
        if message.HasField("pong") and message.pong.ping == connection.ping:
            self.clock.note_round_trip(now - connection.pinged_at - message.pong.held_micros / 1e6)
        for notice in message.notices:
            self._read_notice(notice)
        if message.HasField("update"):
            self._read_update(message.update, now)
        return message

    def poll(self, now: float) -> bytes | None:
        """The next message to send, if there is any."""
        connection, message = self._connection, wire.ClientMessage()
        if not connection.is_welcomed or self.close is not None:
            return None
        room = self.welcome.limits.max_message_bytes - _FRAMING_BYTES
        for unsent in itertools.islice(self.pending, connection.sent, None):
            room -= len(unsent.payload) + _FRAMING_BYTES
            if room < 0 and message.inputs:
                break
            message.inputs.append(unsent)
            connection.sent += 1
        if self._is_leaving and connection.sent == len(self.pending) and not connection.logged_out:
            message.logout = connection.logged_out = True
        if now - connection.pinged_at >= _PING_SECONDS:
            message.ping = connection.ping = connection.ping + 1
            connection.pinged_at = now
        owed = connection.received - connection.acknowledged
        if not message.ListFields() and owed < max(self.welcome.limits.acknowledge_every, 1):
            return None
        message.received = connection.acknowledged = connection.received
        return message.SerializeToString()

    def _read_notice(self, notice: wire.Notice) -> None:
        match notice.WhichOneof("kind"):
            case "welcome":
                self._read_welcome(notice.welcome)
            case "upgrade":
                self.welcome.rules.CopyFrom(notice.upgrade.rules)
            case "queued":
                self.queue_position = notice.queued.position
            case "pause":
                self.is_paused = True
            case "close":
                self.close = wire.Close()
                self.close.CopyFrom(notice.close)
                if self.close.reason == wire.CLOSE_REASON_LOGGED_OUT and not self._is_leaving:
                    self.close.retry = True
                    self._expire()

    def _read_welcome(self, welcome: wire.Welcome) -> None:
        self.logins += not self.has_login
        self.connections += 1
        self.welcome, self.queue_position = welcome, 0
        self._hello.resume_token = welcome.resume_token
        self._connection.is_welcomed = True
        self.clock.tick_rate = welcome.rules.tick_rate
        if self.guest is not None and welcome.guest_secret:
            self.guest.secret = welcome.guest_secret

    def _expire(self) -> None:
        """The world may have applied the pending inputs, so the next login must not send them."""
        if self.has_login:
            self.lost_inputs += len(self.pending)
            self.applied = self.committed = self._base = self.committed + len(self.pending)
            self.pending.clear()
            self._hello.ClearField("resume_token")
            self._hello.ClearField("bookmark")

    def _read_update(self, update: wire.Update, now: float) -> None:
        self.is_paused = False
        self.clock.note_update(update.tick, now)
        if update.HasField("applied"):
            self.applied = self._base + update.applied
        while self.pending and self.pending[0].seq <= update.committed:
            self.pending.popleft()
            self.committed += 1
            self._connection.sent = max(self._connection.sent - 1, 0)


@dataclass
class _Connection:
    """What starts again with each connection."""

    is_welcomed: bool = False
    logged_out: bool = False
    received: int = 0
    acknowledged: int = 0
    # How many of the pending inputs went out on it.
    sent: int = 0
    ping: int = 0
    pinged_at: float = -math.inf


_VERSION = 1
_PING_SECONDS = 2
# More than the bytes around an input's payload, and more than those around a message's inputs.
_FRAMING_BYTES = 64
