"""The decoder against the vectors that all clients share."""

import json
import unittest
from pathlib import Path

from gamegrid.client.v1.client_pb2 import ServerMessage, Update

from gamegrid_client import ProtocolError, View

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
