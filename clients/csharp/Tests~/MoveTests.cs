using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using static Gamegrid.Tests.Messages;

namespace Gamegrid.Tests
{
    internal static class MoveTests
    {
        private const string There = "ws://there/gateway-1?thread=2";

        public static void AMoveTakesTheInputsAndTheBookmarkAlongAndTheGameHearsNothingOfIt()
        {
            byte[] entities = Join(Enter(1, 100), Enter(2, 200));
            using Rig rig = Rig.Playing(Update(50, entities), Field(4, Join(Number(1, 48), Field(3, 5))));
            List<string> log = Listen(rig.Client);
            var (old, next) = StartMove(rig);
            byte[] hello = BytesOf(next.Sent[0], 1);
            Assert.Equal(Hex(BytesOf(old.Sent[0], 1, 9)), "01020304");
            Assert.Equal(new[] { next.Url, Hex(BytesOf(hello, 4)), Hex(BytesOf(hello, 10)) }, new[] { There, "07", "09" });
            Assert.That(Each(hello, 7).Count == 0, "a hello without a bookmark");

            rig.Client.Send(new byte[] { 10 });
            rig.Client.Send(new byte[] { 20 });
            old.Unread.Enqueue(Join(Update(51, inputs: 1), Field(4, Join(Number(1, 49), Number(2, 3)))));
            rig.Say(Join(), Join(Update(99), Notice(5, Join())));
            Assert.That(rig.Client.Tick == 51 && old.Inputs.Count() == 2 && next.Sent.Count == 1);

            old.Unread.Enqueue(Close(CloseReason.Replaced));
            rig.Say(Messages.Welcome, Update(52, entities, complete: true));
            Assert.Equal(Hex(BytesOf(next.Sent[1], 6)), Hex(Join(Number(1, 49), Number(2, 3), Field(3, 5))));
            Assert.Equal(NumberOf(next.Sent[1], 3), 3);
            rig.Client.Send(new byte[] { 30 });
            rig.NowMs += 4000;
            rig.Client.Poll();
            Assert.Equal(string.Join(" ", next.Inputs.Select(input => NumberOf(input, 1))), "2 3");
            Assert.Equal(next.Sent.Sum(message => Each(message, 6).Count), 1);
            Assert.That(old.IsDisposed && !next.IsDisposed && rig.Client is { IsConnected: true, Tick: 52 });
            Assert.Equal(log.Count, 0);
        }

        public static void AClientWithoutABookmarkSendsAnEmptyOne()
        {
            using Rig rig = Rig.Playing();
            StartMove(rig);
            rig.Say(Messages.Welcome);
            Assert.Equal(Each(rig.Peer.Sent[1], 6).Single().Length, 0);
        }

        public static void ThePictureStaysAsItWasWhenTheNewGatewayRepeatsATick()
        {
            using Rig rig = Rig.Playing(
                Update(50, Join(Enter(1, 100), Enter(2, 200, 10), Enter(3, 0)), rest: Number(5, 4)),
                Update(51),
                Update(52, new byte[] { 3, 2 }));
            var prediction = new Prediction<int>(rig.Client, (from, held, _) => from + new Position(held, 0));
            prediction.Send(7, default);
            int? predicted = prediction.PositionAfter(70)?.X;
            Assert.That(predicted > 100);
            void Check(uint layer)
            {
                var shown = new List<Entity>();
                rig.Client.EntitiesAt(50.5, shown);
                Assert.Equal(string.Join(" ", shown.Select(entity => entity.PositionAt(50.5).X)), "100 205 0");
                Assert.That(prediction.PositionAfter(70)?.X == predicted && rig.Client.Layer == layer);
            }
            StartMove(rig);
            rig.Say(Messages.Welcome);
            Check(4);
            rig.Say(Update(52, Join(Enter(1, 100), Enter(2, 220, 10)), complete: true));
            Check(0);
        }

        public static void AMoveIntoAnotherVersionOfTheGameIsToldAsAnUpgrade()
        {
            using Rig rig = Rig.Playing();
            List<string> log = Listen(rig.Client);
            StartMove(rig);
            rig.Say(Notice(1, Join(Field(2, Id(1)), Field(4, 7), Field(5, Number(2, 2)))));
            Assert.Equal(log.Single(), "upgraded");
        }

        public static void TheOldConnectionGoesOnAndCanBeMovedAgainIfTheNewOneFails()
        {
            var failures = new Action<Rig>[]
            {
                rig => rig.Say(Close(CloseReason.LoggedOut)),
                rig => rig.Break(),
                rig => rig.Say(new byte[] { 0x12, 9 }),
                rig =>
                {
                    rig.NowMs += 1;
                    rig.Client.Poll();
                },
            };
            foreach (Action<Rig> fail in failures)
            {
                using Rig rig = Rig.Playing();
                List<string> log = Listen(rig.Client);
                var (old, next) = StartMove(rig);
                rig.NowMs += 3999;
                rig.Say(Join());
                Assert.That(!next.IsDisposed);
                fail(rig);
                rig.Say(Messages.Welcome);
                rig.Client.Send(default);
                Assert.That(next.IsDisposed && !next.Inputs.Any() && !old.IsDisposed && old.Inputs.Any());

                StartMove(rig, old);
                rig.Say(Messages.Welcome);
                Assert.That(old.IsDisposed && rig.Peer.Inputs.Any() && log.Count == 0);
            }
        }

        public static void AMoveToAnAddressThatCannotBeOpenedIsGivenUp()
        {
            using Rig rig = Rig.Playing(MoveTo("nowhere"));
            List<string> log = Listen(rig.Client);
            rig.Client.Poll();
            var (old, next) = StartMove(rig);
            Assert.That(!old.IsDisposed && next.Url == There && log.Count == 0);
        }

        public static void IfTheOldConnectionEndsFirstTheClientResumesAsUsual()
        {
            foreach (bool breaks in new[] { true, false })
            {
                using Rig rig = Rig.Playing(Field(4, Number(1, 48)));
                List<string> log = Listen(rig.Client);
                var (old, next) = StartMove(rig);
                if (breaks) old.IsBroken = true;
                else old.Unread.Enqueue(Close(CloseReason.Reconnect, retry: true));
                rig.Client.Poll();
                rig.Say(Messages.Welcome);
                Assert.That(next.IsDisposed && next.Sent.Count == 1);

                byte[] hello = rig.Accept();
                Assert.That(rig.Peer.Url == "ws://second" && Each(hello, 10).Count == 0 && NumberOf(BytesOf(hello, 7), 1) == 48);
                rig.Say(Messages.Welcome);
                Assert.Equal(Each(rig.Peer.Sent[1], 6).Count, 0);
                Assert.Equal(string.Join(", ", log), "reconnecting, welcomed");
            }
        }

        public static void ALogoutWaitsForTheEndOfAMoveAndGoesToTheGatewayThatHasThePlayer()
        {
            foreach (bool arrives in new[] { true, false })
            {
                using Rig rig = Rig.Playing();
                var (old, next) = StartMove(rig);
                rig.Client.Logout();
                rig.Client.Poll();
                Assert.That(!old.HasLogout);
                rig.Say(arrives ? Messages.Welcome : Close(CloseReason.Unavailable));
                Assert.That(next.HasLogout == arrives && old.HasLogout != arrives);
            }
        }

        public static void ALogoutGivesUpAMoveThatHasNotSentItsHello()
        {
            using Rig rig = Rig.Playing();
            Peer old = rig.Peer;
            old.Unread.Enqueue(MoveTo(There));
            rig.Client.Poll();
            rig.Client.Logout();
            Assert.That(old.HasLogout);
            rig.Client.Poll();
            Assert.That(rig.Peer == old, "no second socket");
        }

        public static void DisposingGivesAMoveUpAndLogsOut()
        {
            using Rig rig = Rig.Playing();
            var (old, next) = StartMove(rig);
            rig.Client.Dispose();
            Assert.That(old.HasLogout && old.IsDisposed && next.IsDisposed);
        }

        public static void AMoveIsIgnoredByAClientThatIsMovingOrLeaving()
        {
            using Rig moving = Rig.Playing(MoveTo(There), MoveTo("ws://third")), leaving = Rig.Playing();
            moving.Client.Poll();
            leaving.Client.Logout();
            leaving.Say(MoveTo(There));
            leaving.Client.Poll();
            Assert.That(moving.Peer.Url == There && leaving.Peer.Url == "ws://first");
        }

        private static byte[] MoveTo(string url) => Notice(8, Join(Field(1, Encoding.UTF8.GetBytes(url)), Field(2, 9)));

        /// <summary>Returns once the second socket has the hello. The rig then speaks through that one.</summary>
        public static void AnEncryptedConnectionIsNotLeftForOneInClearText()
        {
            using var rig = new Rig(scheme: "wss");
            rig.Accept();
            foreach (string url in new[] { There, "wss://there" })
            {
                rig.Say(url == There ? Messages.Welcome : Join(), MoveTo(url));
                rig.Client.Poll();
                Assert.Equal(rig.Peer.Url, url == There ? "wss://first" : url);
            }
        }

        private static (Peer Old, Peer Next) StartMove(Rig rig, Peer? old = null)
        {
            old ??= rig.Peer;
            old.Unread.Enqueue(MoveTo(There));
            rig.Client.Poll();
            rig.Client.Poll();
            Assert.That(rig.Peer != old && rig.Peer.Sent.Count == 1 && !rig.Peer.IsDisposed, "a second socket with a hello");
            return (old, rig.Peer);
        }

        private static List<string> Listen(Client client)
        {
            var log = new List<string>();
            client.Welcomed += (_, _) => log.Add("welcomed");
            client.Upgraded += _ => log.Add("upgraded");
            client.Entered += _ => log.Add("entered");
            client.Left += (_, _) => log.Add("left");
            client.Gap += () => log.Add("gap");
            client.Reconnecting += _ => log.Add("reconnecting");
            client.Expired += _ => log.Add("expired");
            client.Closed += _ => log.Add("closed");
            client.Error += error => log.Add(error.Message);
            return log;
        }
    }
}
