using System;
using System.Collections.Generic;
using System.Linq;
using Gamegrid.Tests.Later;
using static Gamegrid.Tests.Messages;

namespace Gamegrid.Tests
{
    /// <summary>Generated code. What it reads is compared with Rust by <see cref="ZooClient"/>.</summary>
    internal static class TypedTests
    {
        private const byte ZooPart = 3;

        public static void FieldsSlotsAndVariantsChangeWithoutAnAllocation()
        {
            var peer = new Peer("") { Keeps = false };
            using GameClient game = Playing(peer);
            Zoo zoo = Sample();
            byte[] Step(int tick)
            {
                var slot = new Slot { Name = "sword", Count = (ushort)tick };
                (zoo.Flag, zoo.Large.Item3, zoo.Blob) = (tick % 2 == 0, (ulong)tick, new[] { (byte)tick });
                zoo.Act = tick % 3 == 0 ? new ActWait() : tick % 3 == 1 ? new ActWalk { X = tick } : new ActHold { Value = slot };
                zoo.Bag = new() { null, tick % 2 == 0 ? slot : null };
                zoo.Bag.AddRange(Enumerable.Repeat(slot, tick % 4));
                zoo.Quests = new() { ["rats"] = zoo.Act };
                zoo.Ranks = new() { [tick % 5] = true, [9] = tick % 2 == 0 };
                return Update(tick, SetZoo(game, zoo), tick - 2, rest: Field(6, Field(4, 2, 1, (byte)(tick % 100), 0, 0)));
            }
            byte[][] messages = Enumerable.Range(2, 300).Select(Step).ToArray();
            var (slots, emits, before) = (0, 0, 0L);
            game.Parts.Zoo.Changed += (_, value) => slots += value.Bag.Changed.Count;
            game.Emits.Act.Received += (_, _) => emits++;
            for (int index = 0; index < messages.Length; index++)
            {
                if (index == 100) before = GC.GetAllocatedBytesForCurrentThread();
                peer.Unread.Enqueue(messages[index]);
                game.Poll();
                Assert.That(game.Parts.Zoo.Of(game.Client.Me)!.Large.Item3 == (ulong)index + 2);
                game.Inputs.Echo.Encode(zoo);
            }
            Assert.Equal(GC.GetAllocatedBytesForCurrentThread() - before, 0, "the count of bytes");
            Assert.That(slots > 600 && emits == 300);
        }

        public static void APartThatGoesOrIsNoValueIsRemovedAndAHandlerThatThrowsCostsNoOther()
        {
            var peer = new Peer("");
            using GameClient game = Playing(peer);
            var told = new List<string>();
            game.Client.Error += exception => told.Add(exception.Message);
            game.Parts.Zoo.Changed += (_, _) => throw new InvalidOperationException("thrown");
            game.Parts.Zoo.Changed += (_, zoo) => told.Add($"changed {zoo.TextChanged}");
            game.Parts.Zoo.Removed += entity => told.Add($"removed {game.Parts.Zoo.TryGet(entity, out _)}");
            byte[] set = SetZoo(game, Sample()), remove = { 1, 0x20, 1, ZooPart, 0 }, spoil = { 1, 0x20, 1, ZooPart, 2, 9 };
            byte[][] records = { set, set, Correct(1, 5), remove, set, spoil };
            foreach (byte[] message in records.Select((record, index) => Update(2 + index, record))) peer.Unread.Enqueue(message);
            game.Poll();
            Assert.Equal(string.Join(", ", told), "thrown, changed True, removed False, thrown, changed True, removed False");
        }

        public static void AValueThatTheGameWouldDropIsNotSent()
        {
            using GameClient game = Playing(new Peer(""));
            Action<Zoo>[] mistakes = { it => it.Act = null!, it => it.Gear.Clear(), it => it.Floats.Item1 = float.NaN, it => it.Mood = (Mood)3 };
            foreach (Action<Zoo> mistake in mistakes)
            {
                Zoo zoo = Sample();
                mistake(zoo);
                Assert.Throws<ArgumentException>(() => game.Inputs.Echo.Send(zoo));
            }
            Assert.That(game.Inputs.Echo.Send(Sample()) != null);
        }

        private static GameClient Playing(Peer peer)
        {
            var game = new GameClient(new ClientOptions(Credential.Guest(""), "ws://unused") { OpenSocket = _ => peer, NowMs = () => 0 });
            peer.Unread.Enqueue(Join(Messages.Welcome, Update(1, Enter(1, 0))));
            game.Poll();
            return game;
        }

        private static Zoo Sample() =>
            new() { Text = "größe", Act = new ActWait(), Tree = new TreeLeaf(), Gear = { new Slot(), new Slot() } };

        /// <summary>The input has the part's type, after one byte.</summary>
        private static byte[] SetZoo(GameClient game, Zoo zoo)
        {
            byte[] payload = game.Inputs.Echo.Encode(zoo).ToArray();
            return Join(new byte[] { 1, 0x20, 1, ZooPart }, Number(1, payload.Length)[1..], payload[1..]);
        }
    }
}
