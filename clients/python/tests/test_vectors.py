"""The client against the vectors that all clients share."""

import json
import unittest
from pathlib import Path
from unittest.mock import AsyncMock

from gamegrid.client.v1.client_pb2 import ClientMessage, Hello, Limits, ServerMessage, Update

from gamegrid_client import Client, ProtocolError, View

VECTORS = json.loads((Path(__file__).parents[2] / "vectors.json").read_text())


def describe(view):
    return [
        {
            "id": key.hex(),
            "position": list(entity.position),
            "parts": {str(number): part.hex() for number, part in entity.parts.items()},
        }
        for key, entity in sorted(view.entities.items())
    ]


class Vectors(unittest.TestCase):
    def test_every_stream_decodes_to_its_views(self):
        self.assertTrue(VECTORS["streams"])
        for stream in VECTORS["streams"]:
            view = View()
            for number, step in enumerate(stream["steps"]):
                with self.subTest(stream["name"], step=number):
                    view.read(ServerMessage.FromString(bytes.fromhex(step["message"])))
                    self.assertEqual(str(view.tick), step["tick"])
                    self.assertEqual(describe(view), step["entities"])

    def test_malformed_records_are_refused(self):
        self.assertTrue(VECTORS["malformed"])
        for case in VECTORS["malformed"]:
            update = Update(tick=1, entities=bytes.fromhex(case["entities"]))
            with self.subTest(case["name"]), self.assertRaises(ProtocolError):
                View().read(ServerMessage(update=update))


class Inputs(unittest.IsolatedAsyncioTestCase):
    async def test_inputs_are_encoded_as_the_vectors_say(self):
        self.assertTrue(VECTORS["inputs"])
        client = Client("", Hello())
        client.welcome.limits.CopyFrom(Limits(max_input_bytes=1024, max_pending_inputs=256))
        client._socket = socket = AsyncMock()
        for case in VECTORS["inputs"]:
            await client.send(bytes.fromhex(case["payload"]), kind=case["kind"])
            (sent,) = ClientMessage.FromString(socket.send.call_args.args[0]).inputs
            self.assertEqual(sent.SerializeToString().hex(), case["encoded"])
