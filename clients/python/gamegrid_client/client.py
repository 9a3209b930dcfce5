"""Drives a session over WebSockets, and opens another when one breaks."""

import asyncio
import contextlib
import inspect
import logging
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Self

from gamegrid.client.v1 import client_pb2 as wire
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from .clock import Clock
from .session import Session
from .view import Entity, ProtocolError, View

Token = str | Callable[[], str | Awaitable[str]]


class ClosedError(Exception):
    """The gateway ended the connection, and said why."""

    def __init__(self, close: wire.Close) -> None:
        super().__init__(close.message)
        self.close = close


class Client:
    """A player. Keep calling `receive`, within which it resumes and logs in again by itself."""

    def __init__(self, url: str, session: Session, token: Token) -> None:
        """Does not connect. Use `log_in`."""
        self._url = url
        # The next to try comes first. A redirect joins them.
        self._urls = deque([url])
        self._session = session
        self._token = token
        self._socket: ClientConnection | None = None
        self._is_leaving = False
        self._retry_at = 0.0
        # The failures in a row, and when the first was.
        self._failures = 0
        self._failing_since = 0.0

    @classmethod
    async def log_in(
        cls, url: str, *, token: Token | None = None, guest: str = "", secret: str | None = None
    ) -> Self:
        """Logs in with a JWT, or else as a guest of that name.

        As a client may log in again much later, `token` can be a function that fetches one. It is
        called before each login, and again if it fails or takes over 10 seconds. With the
        `guest_secret` of an earlier login as its `secret`, a guest plays the same character.
        """
        session = Session(wire.Guest(name=guest, secret=secret) if token is None else None)
        client = cls(url, session, token or "")
        await client.until(lambda: session.logins)
        return client

    @property
    def view(self) -> View:
        return self._session.view

    @property
    def clock(self) -> Clock:
        """Give its methods `time.monotonic()`."""
        return self._session.clock

    @property
    def welcome(self) -> wire.Welcome:
        return self._session.welcome

    @property
    def me(self) -> Entity | None:
        return self.view.entities.get(self.welcome.entity_id)

    @property
    def guest_secret(self) -> str | None:
        """For a guest: what to store, and to give to `log_in` next time."""
        return None if self._session.guest is None else self._session.guest.secret

    @property
    def applied(self) -> int:
        return self._session.applied

    @property
    def committed(self) -> int:
        return self._session.committed

    @property
    def lost_inputs(self) -> int:
        """How many were not committed when a login ended. They count as applied and committed."""
        return self._session.lost_inputs

    @property
    def is_paused(self) -> bool:
        return self._session.is_paused

    @property
    def queue_position(self) -> int:
        """While the world is full, 1 for the next to get in. Otherwise 0."""
        return self._session.queue_position

    @property
    def logins(self) -> int:
        """It rises when the client has logged in again, as after a restart of the server."""
        return self._session.logins

    @property
    def connections(self) -> int:
        return self._session.connections

    async def send(self, payload: bytes, *, kind: int = 0, timed: bool = False) -> int:
        """Sends an input, and returns its number. The game gets it exactly once.

        With a `kind` other than 0 it supersedes earlier inputs of that kind: the world drops those
        that still wait, back to the last input of kind 0. One that is `timed` names the first tick
        that it can reach.
        """
        seq = self._session.send(payload, time.monotonic(), kind=kind, timed=timed)
        await self._flush()
        return seq

    async def receive(self) -> wire.ServerMessage:
        """Applies the next message, and returns it for its emits and publications."""
        while not self._session.has_ended:
            try:
                message = await self._read(self._socket or await self._connect())
            except _BROKEN as error:
                self._note_failure(error)
                continue
            # Publications can come along with a final close, which then waits for the next call.
            has_news = any(notice.HasField("publication") for notice in message.notices)
            if has_news or not self._session.has_ended:
                return message
        assert self._session.close is not None
        raise ClosedError(self._session.close)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.receive()

    async def disconnect(self) -> None:
        """Ends the connection but not the login. The next `receive` resumes."""
        if self._socket:
            await self._socket.close(_CLOSE_TO_RESUME)

    async def log_out(self) -> None:
        self._is_leaving = True
        await self.until(lambda: not self._session.pending)
        self._session.log_out()
        await self._flush()
        try:
            await self.until(lambda: False)
        except ClosedError as error:
            self._drop_socket()
            if error.close.reason != wire.CLOSE_REASON_LOGGED_OUT:
                raise

    async def _connect(self) -> ClientConnection:
        await asyncio.sleep(self._retry_at - time.monotonic())
        url = self._urls[0]
        socket = await connect(url, ping_interval=None, max_size=_MAX_MESSAGE_BYTES, max_queue=None)
        try:
            token = "" if self._session.has_login else await self._fetch_token()
            await socket.send(self._session.hello(token))
        except BaseException:
            socket.transport.abort()
            raise
        self._socket = socket
        return socket

    async def _fetch_token(self) -> str:
        try:
            token = self._token() if callable(self._token) else self._token
            async with asyncio.timeout(_TOKEN_SECONDS):
                return await token if inspect.isawaitable(token) else token
        except Exception as error:
            logging.getLogger(__package__).exception("the function for tokens failed")
            raise ConnectionError(f"there is no token: {error!r}") from error

    async def _read(self, socket: ClientConnection) -> wire.ServerMessage:
        async with asyncio.timeout(_SILENCE_SECONDS):
            data = await socket.recv()
        if isinstance(data, str):
            raise ProtocolError("the gateway sent a text message")
        message = self._session.receive(data, time.monotonic())
        if any(notice.WhichOneof("kind") in ("welcome", "queued") for notice in message.notices):
            self._failures = 0
        if self._session.close is None:
            await self._flush()
        elif self._session.has_ended:
            self._drop_socket()
        else:
            self._note_failure(ClosedError(self._session.close))
        return message

    async def _flush(self) -> None:
        # `receive` finds out why it is broken, and then sends the inputs again.
        with contextlib.suppress(*_BROKEN):
            while self._socket and (data := self._session.poll(time.monotonic())):
                await self._socket.send(data)

    def _note_failure(self, error: BaseException) -> None:
        """Plans the next attempt. Only a first login and a logout give up."""
        self._drop_socket()
        now = time.monotonic()
        if not self._failures:
            self._failing_since = now
        is_playing = self.logins and not self._is_leaving
        if not is_playing and now - self._failing_since > _GIVE_UP_SECONDS:
            raise error
        advice = error.close if isinstance(error, ClosedError) else wire.Close()
        backoff = min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures, 8), _LONGEST_RETRY_SECONDS)
        # The random share keeps the clients of a dead gateway from all returning at once.
        self._retry_at = now + backoff * random.uniform(0.5, 1) + advice.retry_after_millis / 1000
        self._urls.rotate()
        if advice.redirect_url:
            self._urls = deque([advice.redirect_url, self._url])
        self._failures += 1

    def _drop_socket(self) -> None:
        """With no close frame, which leaves a login standing."""
        if self._socket:
            self._socket.transport.abort()
        self._socket = None


_BROKEN = (OSError, WebSocketException)
_CLOSE_TO_RESUME = 4000
_MAX_MESSAGE_BYTES = 4 << 20
_SILENCE_SECONDS = 5
_TOKEN_SECONDS = 10
_FIRST_RETRY_SECONDS = 0.2
_LONGEST_RETRY_SECONDS = 2
_GIVE_UP_SECONDS = 30
