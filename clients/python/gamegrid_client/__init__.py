"""A small client for gamegrid worlds, written from docs/protocol.md and client.proto."""

from .client import Client, ClosedError
from .view import Entity, ProtocolError, View

__all__ = ["Client", "ClosedError", "Entity", "ProtocolError", "View"]
