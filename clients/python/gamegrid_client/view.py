"""The entities in view: the decoder of `Update.entities`."""

from dataclasses import dataclass, field

from gamegrid.client.v1.client_pb2 import ServerMessage, Update


class ProtocolError(Exception):
    """The gateway sent something that the protocol forbids."""


@dataclass(frozen=True)
class Track:
    """Straight movement. The velocity is in 64ths of a unit per tick."""

    start: int = 0
    origin: tuple[int, ...] = (0, 0, 0)
    velocity: tuple[int, ...] = (0, 0, 0)

    def position(self, tick: int) -> tuple[int, ...]:
        elapsed = min(max(tick - self.start, 0), _MAX_ELAPSED_TICKS)
        return _add(self.origin, tuple((speed * elapsed + 32) // 64 for speed in self.velocity))


@dataclass
class Entity:
    id: bytes
    position: tuple[int, ...] = (0, 0, 0)
    parts: dict[int, bytes] = field(default_factory=dict)
    track: Track = Track()


class View:
    """What a client knows of the world, through all of its connections."""

    def __init__(self) -> None:
        self.tick = 0
        self.layer = 0
        self.entities: dict[bytes, Entity] = {}
        self._handles: dict[int, Entity] = {}

    def read(self, message: ServerMessage) -> None:
        if any(notice.HasField("welcome") for notice in message.notices):
            self._handles.clear()
            self.layer = 0
        if message.HasField("update"):
            self._apply(message.update)

    def _apply(self, update: Update) -> None:
        self.tick = update.tick
        if update.HasField("layer"):
            self.layer = update.layer
        reader = _Reader(update.entities)
        while not reader.is_done():
            self._read_record(reader)
        for entity in self._handles.values():
            entity.position = entity.track.position(self.tick)
        if update.complete:
            self.entities = {entity.id: entity for entity in self._handles.values()}

    def _read_record(self, reader: "_Reader") -> None:
        handle, flags = reader.varint(), reader.byte()
        kind = flags & 3
        if handle >= _HANDLES or (handle in self._handles) == (kind == _ENTER):
            raise ProtocolError(f"a record of kind {kind} cannot have the handle {handle}")
        if kind == _ENTER:
            entered = Entity(reader.take(16))
            self._handles[handle] = self.entities[entered.id] = entered
        entity = self._handles[handle]
        if flags & (_PLANE | _HEIGHT | _AGE):
            dx, dy, dvx, dvy = reader.svarints(4) if flags & _PLANE else (0, 0, 0, 0)
            dz, dvz = reader.svarints(2) if flags & _HEIGHT else (0, 0)
            (age,) = reader.svarints(1) if flags & _AGE else (0,)
            start, old = self.tick - age, entity.track
            origin = _add(old.position(start), (dx, dy, dz))
            entity.track = Track(start, origin, _add(old.velocity, (dvx, dvy, dvz)))
        for _ in range(reader.varint() if flags & _PARTS else 0):
            number, size = reader.byte(), reader.varint()
            if size:
                entity.parts[number] = reader.take(size - 1)
            else:
                entity.parts.pop(number, None)
        if flags & _RESERVED:
            reader.take(reader.varint())
        if kind in (_LEAVE, _GONE):
            del self._handles[handle]
            self.entities.pop(entity.id, None)


_ENTER, _LEAVE, _GONE = 1, 2, 3
_PLANE, _HEIGHT, _AGE, _PARTS, _RESERVED = 0x04, 0x08, 0x10, 0x20, 0x80
_HANDLES = 1 << 16
_MAX_ELAPSED_TICKS = 1 << 20


def _add(left: tuple[int, ...], right: tuple[int, ...]) -> tuple[int, ...]:
    """Adds as signed 32-bit numbers do."""
    return tuple((a + b + 2**31) % 2**32 - 2**31 for a, b in zip(left, right, strict=True))


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._offset = 0

    def is_done(self) -> bool:
        return self._offset == len(self._data)

    def take(self, count: int) -> bytes:
        start, self._offset = self._offset, self._offset + count
        if self._offset > len(self._data):
            raise ProtocolError("a record is cut short")
        return self._data[start : self._offset]

    def byte(self) -> int:
        return self.take(1)[0]

    def varint(self) -> int:
        value = 0
        for shift in range(0, 35, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80 and value < 2**32:
                return value
        raise ProtocolError("a varint has more than 32 bits")

    def svarints(self, count: int) -> tuple[int, ...]:
        values = [self.varint() for _ in range(count)]
        return tuple((value >> 1) ^ -(value & 1) for value in values)
