"""One login: its connection, inputs, acknowledgements and resumes."""

import asyncio
import contextlib
import secrets
import time
from collections import deque
from collections.abc import Callable
from typing import Self

from gamegrid.client.v1 import client_pb2 as wire
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from .view import Entity, ProtocolError, View


class ClosedError(Exception):
    """The gateway ended the connection, and said why."""

    def __init__(self, close: wire.Close) -> None:
        super().__init__(close.message)
        self.close = close


class Client:
    """A player. Keep calling `receive`, or the gateway closes the connection."""

    def __init__(self, url: str, hello: wire.Hello) -> None:
        """Does not connect. Use `log_in`."""
        self.view = View()
        self.welcome = wire.Welcome()
        self.applied = 0
        self.committed = 0
        self.is_paused = False
        self.connections = 0
        self._url = url
        self._hello = hello
        self._hello.client_id = secrets.randbits(64)
        self._socket: ClientConnection
        self._pending: deque[wire.Input] = deque()
        # The last input that this connection has sent, or None while it waits for a welcome.
        self._sent: int | None = 0
        self._close: wire.Close | None = None
        self._received = 0
        self._acknowledged = 0
        self._sent_at = 0.0

    @classmethod
    async def log_in(cls, url: str, *, token: str | None = None, guest: str = "") -> Self:
        """Logs in with a JWT, or else as a guest of that name."""
        if token is None:
            client = cls(url, wire.Hello(version=_VERSION, guest=wire.Guest(name=guest)))
        else:
            client = cls(url, wire.Hello(version=_VERSION, token=token))
        await client._connect()
        return client

    @property
    def me(self) -> Entity | None:
        return self.view.entities.get(self.welcome.entity_id)

    async def send(self, payload: bytes, *, kind: int = 0) -> int:
        """Sends an input, and returns its number. The game gets it exactly once.

        With a `kind` other than 0 it supersedes earlier inputs of that kind: the world drops those
        that still wait, back to the last input of kind 0.
        """
        limits = self.welcome.limits
        if len(payload) > limits.max_input_bytes:
            raise ValueError(f"an input may have {limits.max_input_bytes} bytes")
        if len(self._pending) >= limits.max_pending_inputs:
            raise BufferError("too many inputs are not committed: call `receive` first")
        seq = self.committed + len(self._pending) + 1
        new = wire.Input(seq=seq, payload=payload, seen_tick=self.view.tick, kind=kind)
        if self.welcome.rules.input_delay_ticks:
            new.sent_millis = int(time.monotonic() * 1000) % 2**32
        self._pending.append(new)
        # If the connection is broken, `receive` resumes and sends the input again.
        with contextlib.suppress(*_BROKEN):
            await self._send_pending()
        return seq

    async def receive(self) -> wire.ServerMessage:
        """Applies the next message, and returns it for its emits and publications."""
        while True:
            try:
                return await self._read()
            except (ClosedError, *_BROKEN) as error:
                await self._wait_to_retry(error)
                await self._connect()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.receive()

    async def disconnect(self) -> None:
        """Ends the connection but not the login. The next `receive` resumes."""
        await self._socket.close(_CLOSE_TO_RESUME)

    async def log_out(self) -> None:
        await self.until(lambda: not self._pending)
        try:
            while True:
                connection = self.connections
                with contextlib.suppress(*_BROKEN):
                    await self._write(wire.ClientMessage(logout=True))
                while self.connections == connection:
                    await self.receive()
        except ClosedError as error:
            if error.close.reason != wire.CLOSE_REASON_LOGGED_OUT:
                raise

    async def _connect(self) -> None:
        deadline = time.monotonic() + _RETRY_FOR_SECONDS
        while True:
            try:
                return await self._greet()
            except (ClosedError, *_BROKEN) as error:
                if time.monotonic() > deadline:
                    raise
                await self._wait_to_retry(error)

    async def _greet(self) -> None:
        self._sent = None
        self._socket = await connect(self._url, ping_interval=None, max_size=None, max_queue=None)
        self._received = self._acknowledged = 0
        self._hello.attempt += 1
        await self._write(wire.ClientMessage(hello=self._hello))
        earlier = self.connections
        while self.connections == earlier:
            await self._read()
        self._sent = self.committed
        await self._send_pending()

    async def _send_pending(self) -> None:
        """Keeps the inputs in order, although one task may send while another resumes."""
        while self._sent is not None:
            index = max(self._sent - self.committed, 0)
            if index >= len(self._pending):
                return
            self._sent = self._pending[index].seq
            await self._write(wire.ClientMessage(inputs=[self._pending[index]]))

    async def _wait_to_retry(self, error: BaseException) -> None:
        seconds = _RETRY_AFTER_SECONDS
        if isinstance(error, ClosedError):
            if not error.close.retry:
                raise error
            self._url = error.close.redirect_url or self._url
            seconds += error.close.retry_after_millis / 1000
        await asyncio.sleep(seconds)

    async def _read(self) -> wire.ServerMessage:
        await self._raise_if_closed()
        try:
            data = await asyncio.wait_for(self._socket.recv(), _SILENCE_SECONDS)
        except TimeoutError:
            self._socket.transport.abort()
            raise
        if isinstance(data, str):
            raise ProtocolError("the gateway sent a text message")
        message = wire.ServerMessage.FromString(data)
        self._received += 1
        self.view.read(message)
        self._close = self._note(message)
        # Publications can come along with a close, which then waits for the next call.
        if not any(notice.HasField("publication") for notice in message.notices):
            await self._raise_if_closed()
        is_due = self._received - self._acknowledged >= self.welcome.limits.acknowledge_every
        if is_due or time.monotonic() - self._sent_at >= _ACKNOWLEDGE_SECONDS:
            # The gateway may have closed already, and its reason is still to be read.
            with contextlib.suppress(*_BROKEN):
                await self._write(wire.ClientMessage())
        return message

    async def _raise_if_closed(self) -> None:
        close, self._close = self._close, None
        if close is not None:
            await self._socket.close(_CLOSE_TO_RESUME)
            raise ClosedError(close)

    def _note(self, message: wire.ServerMessage) -> wire.Close | None:
        close = None
        for notice in message.notices:
            match notice.WhichOneof("kind"):
                case "welcome":
                    self.welcome = notice.welcome
                    self._hello.resume_token = notice.welcome.resume_token
                    self.connections += 1
                case "pause":
                    self.is_paused = True
                case "close":
                    close = notice.close
        if message.HasField("bookmark"):
            kept, new = self._hello.bookmark, message.bookmark
            kept.tick, kept.index = new.tick, new.index
            kept.subscriptions = new.subscriptions or kept.subscriptions
        if message.HasField("update"):
            self.is_paused = False
            if message.update.HasField("applied"):
                self.applied = message.update.applied
            self.committed = max(self.committed, message.update.committed)
            while self._pending and self._pending[0].seq <= self.committed:
                self._pending.popleft()
        return close

    async def _write(self, message: wire.ClientMessage) -> None:
        message.received = self._acknowledged = self._received
        self._sent_at = time.monotonic()
        await self._socket.send(message.SerializeToString())


_VERSION = 1
_BROKEN = (OSError, WebSocketException)
_CLOSE_TO_RESUME = 4000
_ACKNOWLEDGE_SECONDS = 2
_SILENCE_SECONDS = 5
_RETRY_AFTER_SECONDS = 0.2
_RETRY_FOR_SECONDS = 30
