"""The client against the vectors that all clients share."""

import json
import unittest
from pathlib import Path

from gamegrid.client.v1.client_pb2 import Limits, ServerMessage, Update

from gamegrid_client import ProtocolError, View
from gamegrid_client.session import Session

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

    def test_inputs_are_encoded_as_the_vectors_say(self):
        self.assertTrue(VECTORS["inputs"])
        session = Session(None)
        session.welcome.limits.CopyFrom(Limits(max_input_bytes=1024, max_pending_inputs=256))
        for case in VECTORS["inputs"]:
            session.send(bytes.fromhex(case["payload"]), 0, kind=case["kind"])
            self.assertEqual(session.pending[-1].SerializeToString().hex(), case["encoded"])
