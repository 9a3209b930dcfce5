"""Plays in the `arena dev` at ARENA_URL. ADA_TOKEN and BOB_TOKEN name keys that start in view."""

import asyncio
import os
import struct
import unittest

from gamegrid.client.v1.client_pb2 import CLOSE_REASON_UNAUTHORIZED

from gamegrid_client import Client, ClosedError

NAME, SPEECH = 2, 4
HOLD, RENAME, SAY = 0, 1, 2
PATIENCE_SECONDS = 100


def command(variant, fields):
    """Arena's input 0 is an enum: see games/arena/src/wire.rs."""
    return bytes([0, variant]) + fields


def walk(dx, dy):
    return command(HOLD, struct.pack("5b", dx, dy, 1, 0, 0))


def text(short):
    return bytes([len(short)]) + short


def part(watcher, player, number):
    entity = watcher.view.entities.get(player.welcome.entity_id)
    return entity.parts.get(number, b"") if entity else b""


class Arena(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.url = os.environ["ARENA_URL"]

    async def test_two_players_meet_and_one_resumes_and_logs_out(self):
        async with asyncio.timeout(PATIENCE_SECONDS):
            ada = await Client.log_in(self.url, token=os.environ["ADA_TOKEN"])
            bob = await Client.log_in(self.url, token=os.environ["BOB_TOKEN"])
            listening = asyncio.create_task(bob.until(lambda: False))
            self.assertEqual(ada.welcome.rules.name, "arena")
            await ada.until(lambda: ada.me and bob.me)

            start = ada.me.position
            await ada.send(walk(-1, 0))
            await ada.until(lambda: ada.me.position[0] < start[0])
            seq = await ada.send(walk(0, 0))
            await ada.until(lambda: ada.applied == ada.committed == seq)

            await ada.send(command(RENAME, text(b"Ada")))
            await bob.send(command(RENAME, text(b"Bob")))
            await ada.until(lambda: part(ada, bob, NAME) == text(b"Bob"))
            await ada.until(lambda: part(bob, ada, NAME) == text(b"Ada"))

            key, connections = ada.welcome.key, ada.connections
            await ada.disconnect()
            seq = await ada.send(command(SAY, text(b"said with no connection")))
            await ada.until(lambda: ada.committed == seq)
            self.assertGreater(ada.connections, connections)
            self.assertEqual(ada.welcome.key, key)
            await ada.until(lambda: b"said with no connection" in part(bob, ada, SPEECH))

            listening.cancel()
            await ada.log_out()
            await bob.until(lambda: ada.welcome.entity_id not in bob.view.entities)
            await bob.log_out()

    async def test_inputs_sent_while_another_task_resumes_all_commit(self):
        async with asyncio.timeout(PATIENCE_SECONDS):
            eve = await Client.log_in(self.url, guest="Eve")
            await eve.disconnect()
            listening = asyncio.create_task(eve.until(lambda: eve.committed == 200))
            # They span the pause before the resume, and its handshake.
            for _ in range(200):
                await eve.send(walk(0, 0))
                await asyncio.sleep(0.002)
            await listening
            self.assertEqual(eve.connections, 2)
            await eve.log_out()

    async def test_a_guest_gets_a_key_and_its_secret_brings_it_back(self):
        guest = await Client.log_in(self.url, guest="Eve")
        self.assertRegex(guest.welcome.key, "^guest:")
        await guest.log_out()
        again = await Client.log_in(self.url, guest="Eve", secret=guest.guest_secret)
        self.assertEqual(again.welcome.key, guest.welcome.key)
        await again.log_out()

    async def test_a_bad_token_is_refused_with_a_reason(self):
        with self.assertRaises(ClosedError) as refusal:
            await Client.log_in(self.url, token="not.a.token")
        self.assertEqual(refusal.exception.close.reason, CLOSE_REASON_UNAUTHORIZED)
