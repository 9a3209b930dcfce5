using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using static Gamegrid.Tests.Messages;

namespace Gamegrid.Tests
{
    internal static class ConnectionTests
    {
        public static void ABrokenConnectionResumesOnAnotherGatewayWithItsEntitiesAndInputs()
        {
            using Rig rig = Rig.Playing(Update(50, Join(Enter(1, 100), Enter(2, 200))));
            var (log, me) = (new List<string>(), rig.Client.Me);
            rig.Client.Entered += _ => log.Add("entered");
            rig.Client.Left += (entity, gone) => log.Add($"left {entity.Position.X} {gone}");
            rig.Client.Welcomed += (_, resumed) => log.Add($"welcomed {resumed}");
            rig.Client.Send(new byte[] { 10 });
            rig.Peer.IsBroken = true;
            rig.Client.Send(new byte[] { 20 });
            rig.Say(Update(51, inputs: 1));

            Assert.Equal(Hex(BytesOf(rig.Accept(), 4)), "07");
            rig.Say(Messages.Welcome, Update(49, Enter(1, 150), complete: true));
            Assert.Equal(rig.Peer.Inputs.Select(input => Hex(BytesOf(input, 2))).Single(), "14");
            Assert.Equal(string.Join(", ", log), "welcomed True, left 200 False");
            Assert.That(rig.Peer.Url == "ws://second" && rig.Client.Me == me && me!.Position.X == 150);
        }

        public static void ALoginThatEndsUnaskedIsFollowedByAnotherWithATokenThatIsFetchedThen()
        {
            var tokens = new Queue<Func<Task<string>>>();
            tokens.Enqueue(() => Task.FromResult("first"));
            tokens.Enqueue(() => throw new InvalidOperationException("thrown"));
            tokens.Enqueue(() => Task.FromException<string>(new InvalidOperationException("failed")));
            tokens.Enqueue(() => new TaskCompletionSource<string>().Task);
            tokens.Enqueue(() => Task.FromResult("second"));
            using var rig = new Rig(Credential.Token(() => tokens.Dequeue()()));
            var log = new List<string>();
            rig.Client.Welcomed += (_, resumed) => log.Add($"welcomed {resumed}");
            rig.Client.Expired += lost => log.Add($"lost {lost}, refused {rig.Client.Send(default) == null}");
            rig.Client.Error += error => log.Add(error.Message);
            var prediction = new Prediction<int>(rig.Client, (from, held, _) => new Position(held, from.Y));

            Assert.Equal(Encoding.UTF8.GetString(BytesOf(rig.Accept(), 3)), "first");
            rig.Say(Messages.Welcome, Update(50, Enter(1, 100)));
            prediction.Send(7, default);
            rig.NowMs += 25_000;
            Assert.Equal(Hex(BytesOf(rig.Accept(), 4)), "07");
            rig.Say(Close(CloseReason.LoggedOut));
            Assert.Equal(Encoding.UTF8.GetString(BytesOf(rig.Accept(), 3)), "second");
            rig.Say(Messages.Welcome, Update(3, Enter(1, 100)));

            Assert.Equal(string.Join("; ", log), "welcomed False; lost 1, refused True; thrown; failed; welcomed False");
            Assert.Equal((prediction.PositionAfter(60)?.X, rig.Client.Send(default)?.Seq).ToString(), "(0, 2)");
        }

        public static void OnlyAClientThatHasNeverPlayedGivesUp()
        {
            using Rig played = Rig.Playing(), never = new();
            foreach (Rig rig in new[] { played, never })
            {
                for (int second = 0; second < 3600; second++, rig.NowMs += 1000) rig.Break();
            }
            Assert.That(played.Client.Closure == null && never.Client.Closure?.Reason == CloseReason.Unreachable);
            played.Accept();
        }

        public static void AQueuedLoginOutlastsItsPatienceAndABreak()
        {
            using var rig = new Rig();
            var positions = new List<int>();
            rig.Client.Queued += positions.Add;
            rig.Accept();
            rig.Break();
            rig.Accept();
            rig.Say(Notice(6, Number(1, 9)));
            for (int second = 0; second < 600; second++, rig.NowMs += 1000) rig.Say(Join());
            rig.Break();
            rig.Accept();
            rig.Say(Notice(6, Number(1, 1)), Messages.Welcome);
            Assert.That(rig.Client.IsConnected && string.Join(" ", positions) == "9 1");
        }

        public static void ARedirectIsFollowedAndABanIsFinal()
        {
            using Rig rig = Rig.Playing(Close(CloseReason.Reconnect, true, Field(5, Encoding.UTF8.GetBytes("ws://third"))));
            Closure? closure = null;
            rig.Client.Closed += why => closure = why;
            rig.Accept();
            rig.Say(Close(CloseReason.Kicked, rest: Field(6, Number(1, 5000))));
            rig.NowMs += 10_000;
            rig.Client.Poll();
            Assert.That(closure?.Reason == CloseReason.Kicked && closure.BannedUntil?.ToUnixTimeSeconds() == 5);
            Assert.That(rig.Peer is { Url: "ws://third", IsDisposed: true } && rig.Client.Send(default) == null);
        }

        public static void ALogoutWithoutAConnectionResumesOnlyToDeliverInputs()
        {
            using Rig idle = Rig.Playing(), busy = Rig.Playing();
            busy.Client.Send(new byte[] { 7 });
            foreach (Rig rig in new[] { idle, busy })
            {
                rig.Break();
                rig.Client.Logout();
                rig.Client.Poll();
            }
            busy.Accept();
            busy.Say(Messages.Welcome);
            Assert.That(busy.Peer.Inputs.Any() && busy.Peer.HasLogout && busy.Client.Closure == null);
            busy.Say(Close(CloseReason.LoggedOut));
            Assert.That(idle.Client.Closure?.Reason == CloseReason.LoggedOut && busy.Client.Closure?.Reason == CloseReason.LoggedOut);
        }

        public static void DisposingLogsOutEvenInAHandler()
        {
            using Rig rig = Rig.Playing();
            int entered = 0;
            rig.Client.Entered += _ => entered++;
            rig.Client.Entered += _ => rig.Client.Dispose();
            rig.Say(Update(1, Join(Enter(1, 0), Enter(2, 0))));
            Assert.That(rig.Peer.HasLogout && rig.Peer.IsDisposed && entered == 1);
        }

        public static void AMessageThatCannotBeReadEndsTheClientWithTheReason()
        {
            using Rig rig = Rig.Playing(Update(1, new byte[] { 9, 0 }));
            Assert.That(rig.Client.Closure is { Reason: CloseReason.Malformed } why && why.Message.Contains("handle 9"));
        }

        public static void ABacklogOfInputsGoesOutWithinTheLimits()
        {
            using Rig rig = Rig.Playing();
            rig.Break();
            for (int count = 0; count < Outbox.MaxQueuedInputs; count++) Assert.That(rig.Client.Send(new byte[1000]) != null);
            Assert.That(rig.Client.Send(default) == null);
            Assert.Throws<ArgumentException>(() => rig.Client.Send(new byte[1025]));
            rig.Accept();
            int SentAfter(double ms, byte[] message)
            {
                rig.NowMs += ms;
                rig.Say(message);
                return rig.Peer.Inputs.Count();
            }
            Assert.Equal(SentAfter(0, Messages.Welcome), 240);
            Assert.Equal(SentAfter(2000, Update(1)), 256);
            Assert.Equal(SentAfter(0, Update(2, inputs: 100)), 356);
            Assert.That(rig.Peer.Sent.All(message => message.Length <= 16_384));
        }

        public static void AnAddressThatIsNoWebSocketUrlIsRefusedAtOnce()
        {
            foreach (string url in new[] { "127.0.0.1:7777", "https://play.test", "" })
                Assert.Throws<ArgumentException>(() => _ = new ClientOptions(Credential.Guest(""), url), url);
        }
    }
}
