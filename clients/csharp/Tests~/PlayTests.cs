using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection.Metadata;
using System.Reflection.PortableExecutable;
using static Gamegrid.Tests.Messages;

namespace Gamegrid.Tests
{
    internal static class PlayTests
    {
        public static void AHandlerThatThrowsCostsNoOtherAnEvent()
        {
            using Rig rig = Rig.Playing();
            var (client, log, errors) = (rig.Client, new List<string>(), 0);
            client.Error += _ => errors++;
            foreach (Action<string> note in new Action<string>[] { _ => client.Poll(), log.Add })
            {
                client.Entered += _ => note("entered");
                client.Emitted += (payload, at) => note($"emitted {payload[0]} {at.X}");
                client.Published += (topic, payload) => note($"{topic} {payload[0]}");
                client.Gap += () => note("gap");
                client.Paused += reason => note($"{reason}");
                client.Unpaused += () => note("unpaused");
                client.Ticked += tick => note($"tick {tick}");
                client.Closed += why => note($"{why.Reason}");
            }
            byte[] entities = Join(Enumerable.Range(1, 11).Select(n => Enter((byte)n, 0)).ToArray());
            rig.Say(
                Join(Notice(2, Join(Field(1, (byte)'t'), Field(2, 4))), Notice(99, Join()), Notice(5, Join()), Notice(3, Number(1, 2))),
                Update(9, entities, rest: Field(6, Join(Number(1, 9), Field(4, 6)))),
                Close(CloseReason.Replaced));
            string entered = string.Concat(Enumerable.Repeat("entered, ", 11));
            Assert.Equal(string.Join(", ", log), $"t 4, gap, Stopped, unpaused, {entered}emitted 6 -5, tick 9, Replaced");
            Assert.Equal(errors, log.Count);
        }

        public static void AnEntityIsInterpolatedReckonedAndDrawnUntilTheTickThatItLeft()
        {
            using Rig rig = Rig.Playing(Update(10, Enter(1, 100, 10)), Update(11), Update(13, Correct(1, 20, -30)));
            Entity entity = rig.Client.Me!;
            string Xs(params double[] ticks) => string.Join(" ", ticks.Select(tick => entity.PositionAt(tick).X));
            Assert.Equal(Xs(9, 10.5, 12, 14.5, 500), "100 105 130 120 50");
            rig.Say(Update(14, Correct(1, 5000, jump: true)), Update(16, new byte[] { 1, 0x03 }));
            Assert.Equal(Xs(13.9, 14), "150 5130");
            var picture = new List<Entity>();
            foreach ((double tick, int count) in new[] { (9.5, 0), (10, 1), (15.5, 1), (16, 0) })
            {
                rig.Client.EntitiesAt(tick, picture);
                Assert.Equal(picture.Count, count, $"the picture of {tick}");
            }
        }

        public static void AKeyShowsInTheNextFrameAWalkIsEvenAndACorrectionIsAGlide()
        {
            const int Speed = 40, FrameMs = 10, EachWayMs = 70;
            using Rig rig = Rig.Playing(Update(1, Enter(1, 0)));
            var prediction = new Prediction<int>(rig.Client, (from, held, _) => from + new Position(Speed * held, 0));
            var (up, down, inputs) = (new Queue<(int Ms, byte[] Bytes)>(), new Queue<(int Ms, byte[] Bytes)>(), new Queue<byte[]>());
            var (shown, pong, held, applied, truth) = (new List<double>(), Join(), 0, 0L, 0);
            rig.Peer.Sent.Clear();
            for (int ms = 0; ms <= 9000; ms += FrameMs, rig.NowMs += FrameMs)
            {
                while (up.TryPeek(out var next) && next.Ms <= ms)
                {
                    Each(up.Dequeue().Bytes, 2).ForEach(inputs.Enqueue);
                    if (NumberOf(next.Bytes, 4) is > 0 and long ping) pong = Field(3, Join(Number(1, ping), Number(2, (50 - ms % 50) % 50 * 1000)));
                }
                if (ms % 50 == 0)
                {
                    long tick = 2 + ms / 50;
                    for (; inputs.TryPeek(out byte[]? input) && NumberOf(input, 3) <= tick; inputs.Dequeue())
                        (held, applied) = (BytesOf(input, 2)[0], NumberOf(input, 1));
                    int moved = Speed * held + (ms == 7000 ? 300 : 0);
                    down.Enqueue((ms + EachWayMs, Join(Update(tick, Correct(1, moved), applied), pong)));
                    (truth, pong) = (truth + moved, Join());
                }
                while (down.TryPeek(out var next) && next.Ms <= ms) rig.Peer.Unread.Enqueue(down.Dequeue().Bytes);
                rig.Client.Poll();
                shown.Add(prediction.Position()!.Value.X);
                if (ms is 3000 or 6000) prediction.Send(ms == 3000 ? 1 : 0, new[] { (byte)(ms == 3000 ? 1 : 0) });
                rig.Peer.Sent.ForEach(message => up.Enqueue((ms + EachWayMs, message)));
                rig.Peer.Sent.Clear();
            }
            double[] strides = shown.Zip(shown.Skip(1), (from, to) => to - from).ToArray();
            Assert.That(shown[300] == 0 && shown[301] > 0, "a key in the next frame");
            Assert.That(strides[350..600].All(stride => stride is > 4 and < 12), "an even walk");
            Assert.That(strides.All(stride => stride is >= 0 and < 100), "no overshoot and no jump");
            Assert.That(truth > 2600 && Math.Abs(shown[^1] - truth) < 0.01, "the server's last word");
        }

        public static void APassengerIsDrawnAtItsPlaceOnADeckThatMovesAndTurns()
        {
            // Each tick the ship turns by 1/512 of a circle, which is the second byte of its heading's varint.
            static byte[] Turn(int tick) => new byte[] { 2, 0x80, 3, 1, 0x80, (byte)tick };
            byte[] board = Join(new byte[] { 1, 0x80, 18, 2, 0 }, Id(2));
            using Rig rig = Rig.Playing(Update(1, Join(Enter(1, 300), board, Enter(2, 5000, 20), Turn(1))));
            var (me, prediction) = (rig.Client.Me!, new Prediction<int>(rig.Client, (from, _, _) => from));
            Entity ship = me.Carrier!;
            for (int frame = 1; frame < 600; frame++)
            {
                rig.NowMs += 10;
                if (frame % 5 == 0 && frame < 550) rig.Say(Update(1 + frame / 5, Turn(1 + frame / 5)));
                double tick = rig.Client.RenderTick;
                var deck = new Pose(ship.PositionAt(tick), ship.HeadingAt(tick));
                foreach (Point drawn in new[] { me.PositionAt(tick), prediction.Position()!.Value })
                    Assert.That(deck.OffsetOf(drawn).DistanceTo(me.Offset) < 1, $"the place on deck in frame {frame}");
            }
            Assert.That(me.Offset == new Position(300, 0) && me.Heading > 1.3 && ship.Position.X > 7000);
        }

        public static void ARingOfCarriersEnds()
        {
            static byte[] Board(byte n, byte carrier) => Join(Enter(n, 1), new byte[] { n, 0x80, 18, 2, 0 }, Id(carrier));
            using Rig rig = Rig.Playing(Update(1, Join(Board(1, 2), Board(2, 1))));
            Assert.That(rig.Client.Me!.Carrier!.Carrier == rig.Client.Me && double.IsFinite(rig.Client.Me.PositionAt(9).X));
        }

        public static void ASteadyUpdateAllocatesNothing()
        {
            byte[] Crowd(Func<byte, byte[]> record) => Join(Enumerable.Range(1, 50).Select(n => record((byte)n)).ToArray());
            using Rig rig = Rig.Playing(Update(1, Crowd(n => Enter(n, 0, 3))));
            var (client, picture, events) = (rig.Client, new List<Entity>(), 0);
            client.Updated += entity => events += entity.Part(7).Length;
            client.Emitted += (_, _) => events++;
            var prediction = new Prediction<int>(client, (from, held, _) => from + new Position(held, 0));
            // Each entity is nudged and corrected, and its part 7 is edited, set and patched.
            byte[] nudges = Field(8, Join(new byte[] { 0x80, 0xe7, 0 }, Crowd(n => new byte[] { 0x49, n })));
            byte[] records = Crowd(n => Join(Correct(n, 1), new byte[] { n, 0x20, 0x81, 0x04, 7, 2, n, 7, 5, 0, 1, 9, 0 }));
            byte[][] messages = Enumerable.Range(2, 400).Select(tick => Join(
                Update(tick, records, Math.Max(0, tick - 5), rest: Join(Field(6, Field(4, 1)), tick > 2 ? nudges : Join())),
                Field(3, Number(1, 1 + tick / 9)),
                Field(4, Number(1, tick)))).ToArray();
            rig.Peer.Keeps = false;
            long before = 0;
            for (int index = 0; index < messages.Length; index++, rig.NowMs += 50)
            {
                if (index == 100) before = GC.GetAllocatedBytesForCurrentThread();
                rig.Peer.Unread.Enqueue(messages[index]);
                client.Poll();
                prediction.Send(1, messages[0].AsSpan(0, 4));
                prediction.Position();
                client.EntitiesAt(client.RenderTick, picture);
                foreach (Entity entity in client.Entities) entity.PositionAt(client.RenderTick);
            }
            Assert.Equal(GC.GetAllocatedBytesForCurrentThread() - before, 0, "the count of bytes");
            Assert.That(events > 400 * 50 && picture.Count == 50 && client.Committed > 390);
        }

        public static void TheLibraryUsesNoOtherAndNoReflection()
        {
            using var file = new PEReader(File.OpenRead(typeof(Client).Assembly.Location));
            MetadataReader library = file.GetMetadataReader();
            var others = library.AssemblyReferences.Select(it => library.GetString(library.GetAssemblyReference(it).Name));
            Assert.Equal(string.Join(" ", others), "netstandard");
            var reflection = library.TypeReferences.Select(library.GetTypeReference)
                .Select(it => $"{library.GetString(it.Namespace)}.{library.GetString(it.Name)}")
                .Where(name => name.Contains(".Reflection.") || name.Contains(".Expressions.") || name == "System.Activator");
            Assert.Equal(string.Join(" ", reflection.Where(name => !name.EndsWith("Attribute", StringComparison.Ordinal))), "");
        }
    }
}
