"""The session against the vectors that all clients share, and the client against a scripted peer."""

import asyncio
import json
import unittest
from pathlib import Path

from gamegrid.client.v1 import client_pb2 as wire
from websockets.asyncio.server import serve

from gamegrid_client import Client, ClosedError
from gamegrid_client.session import Session

SESSIONS = json.loads((Path(__file__).parents[2] / "sessions.json").read_text())


def describe(hello):
    mark = hello.bookmark
    return {
        "token": hello.token,
        "guest": hello.guest.name,
        "secret": hello.guest.secret,
        "resume_token": hello.resume_token.hex(),
        "attempt": hello.attempt,
        "bookmark": [mark.tick, mark.index, mark.subscriptions.hex()],
    }


def play(case):
    """Yields each step, with what came of it."""
    is_guest = "guest" in case
    session = Session(wire.Guest(name=case["guest"], secret=case["secret"]) if is_guest else None)
    acknowledged = 0
    for step in case["steps"]:
        now, data, seen = step["at_ms"] / 1000, bytes.fromhex(step.get("bytes", "")), {}
        match step["do"]:
            case "open":
                hello = wire.ClientMessage.FromString(session.hello(case.get("token", ""))).hello
                seen, acknowledged = describe(hello), 0
            case "receive":
                session.receive(data, now)
            case "input":
                session.send(data, now)
            case "logout":
                session.log_out()
        sent = [
            wire.ClientMessage.FromString(it) for it in iter(lambda t=now: session.poll(t), None)
        ]
        acknowledged = max([acknowledged, *(message.received for message in sent)])
        seen |= {
            "inputs": [[it.seq, it.payload.hex()] for message in sent for it in message.inputs],
            "logout": any(message.logout for message in sent),
            "acknowledged": acknowledged,
            "pending": len(session.pending),
            "lost_inputs": session.lost_inputs,
            "ended": session.has_ended,
            "round_trip_ms": session.clock.round_trip * 1000,
            "render_tick": session.clock.render_tick(now),
            "input_tick": session.clock.input_tick(now),
        }
        yield step, seen


class Vectors(unittest.TestCase):
    def test_every_session_goes_as_its_vector_says(self):
        self.assertTrue(SESSIONS)
        for case in SESSIONS:
            for step, seen in play(case):
                for name, wanted in step["expect"].items():
                    with self.subTest(case["name"], at_ms=step["at_ms"], what=name):
                        if isinstance(wanted, dict):
                            self.assertTrue(
                                wanted["min"] <= seen[name] <= wanted["max"], seen[name]
                            )
                        else:
                            self.assertEqual(seen[name], wanted)


class Logins(unittest.IsolatedAsyncioTestCase):
    async def test_a_login_that_ends_unasked_is_followed_by_another_and_a_kick_is_not(self):
        welcome = wire.Notice(welcome=wire.Welcome(entity_id=bytes(16), resume_token=b"resume"))
        ended = wire.Notice(close=wire.Close(reason=wire.CLOSE_REASON_LOGGED_OUT))
        kicked = wire.Notice(close=wire.Close(reason=wire.CLOSE_REASON_KICKED))
        answers, tokens, hellos = [[welcome], [ended], [welcome, kicked]], ["one", None, "two"], []

        async def gateway(socket):
            async for data in socket:
                hello = wire.ClientMessage.FromString(data).hello
                hellos.append(hello.token or hello.resume_token)
                for notice in answers.pop(0):
                    await socket.send(wire.ServerMessage(notices=[notice]).SerializeToString())
                return await socket.close(1001)

        async def fetch():
            if token := tokens.pop(0):
                return token
            raise LookupError("the token service is down")

        async with asyncio.timeout(60), serve(gateway, "127.0.0.1", 0) as server:
            url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            client = await Client.log_in(url, token=fetch)
            with self.assertLogs(level="ERROR"), self.assertRaises(ClosedError) as end:
                await client.until(lambda: False)
        self.assertEqual(end.exception.close.reason, wire.CLOSE_REASON_KICKED)
        self.assertEqual((hellos, client.logins), (["one", b"resume", "two"], 2))
