#nullable enable

using System;
using System.Collections.Generic;
using Gamegrid.Wire;
using static Gamegrid.Wire.Reader;

namespace Gamegrid
{
    /// <summary>
    /// One player's logins and connections. Bytes and time go in; bytes and events come out. The numbers of fields
    /// are those of client.proto.
    /// </summary>
    internal sealed class Session
    {
        private const double PingIntervalMs = 2000;

        /// <summary>The first pings come quickly, to have a fair round trip soon.</summary>
        private const double EarlyPingIntervalMs = 400;

        private const int PausedByOperator = 2;

        private readonly Writer message = new();
        private readonly List<Event> events = new();
        private Connection connection = new();

        public Session(Credential credential, byte[]? schema = null) => Identity = new Identity(credential, schema);

        public Identity Identity { get; }
        public View View { get; } = new();
        public Clock Clock { get; } = new();
        public Outbox Outbox { get; } = new();
        public long Applied { get; private set; }
        public bool IsPaused { get; private set; }
        public bool IsLeaving { get; set; }

        /// <summary>The move that is under way. It needs a second socket.</summary>
        public Move? Move { get; private set; }

        /// <summary>Starts a connection, and returns its first message.</summary>
        public ReadOnlySpan<byte> Hello(string? token)
        {
            connection = new Connection();
            message.Clear();
            Identity.WriteHello(message, token);
            return message.Written;
        }

        /// <summary>The first message of the second connection.</summary>
        public ReadOnlySpan<byte> MoveHello()
        {
            message.Clear();
            Identity.WriteHello(message, null, Move!.Ticket);
            return message.Written;
        }

        /// <summary>
        /// Looks at a message of the second connection. If the move has arrived, that is the connection from now on,
        /// and this message is the first to <see cref="Receive"/>.
        /// </summary>
        public MoveProgress FollowMove(ReadOnlySpan<byte> bytes)
        {
            MoveProgress progress = Move!.Follow(new Reader(bytes));
            if (progress == MoveProgress.Arrived)
                (connection, Move) = (new Connection { Received = Move.Skipped, IsArriving = true }, null);
            return progress;
        }

        public void AbandonMove() => Move = null;

        /// <summary>Queues an input for the first tick that it can reach.</summary>
        public SentInput? Send(ReadOnlySpan<byte> payload, double nowMs, SendOptions options = default)
        {
            if (!Identity.HasLogin || IsLeaving) return null;
            long limit = Identity.Welcome!.Limits.MaxInputBytes;
            if (payload.Length > limit)
                throw new ArgumentException($"the input has {payload.Length} bytes, and the limit is {limit}", nameof(payload));
            if (Outbox.Push() is not { } input) return null;
            long tick = View.Tick == 0 ? 0 : (long)Clock.ArrivalTick(nowMs) + 1, delay = Clock.InputDelayTicks;
            input.Payload.Set(payload);
            input.Tick = options.Untimed || tick == 0 ? 0 : tick - delay;
            input.SeenTick = (long)Clock.RenderTick(nowMs);
            input.Kind = options.Kind;
            input.SentMillis = options.Untimed && delay > 0 ? unchecked((uint)(long)nowMs) : 0;
            return new SentInput(Outbox.Last, tick);
        }

        /// <summary>
        /// Applies a message, and returns its events, which last until the next call. It throws
        /// <see cref="System.IO.InvalidDataException"/> if the message is malformed.
        /// </summary>
        public List<Event> Receive(ReadOnlySpan<byte> bytes, double nowMs)
        {
            events.Clear();
            connection.Received++;
            var whole = new Reader(bytes);
            if (Fields.TryFind(whole, 4, Sized, out Reader bookmark)) Identity.ReadBookmark(bookmark.Field());
            if (Fields.TryFind(whole, 3, Sized, out Reader pong)) ReadPong(pong.Field(), nowMs);
            for (Reader rest = whole; Fields.TryFind(rest, 2, Sized, out rest);) ReadNotice(rest.Field());
            if (Fields.TryFind(whole, 1, Sized, out Reader update)) ReadUpdate(update.Field(), nowMs);
            return events;
        }

        /// <summary>The next message to send, which lasts until the next call. It is empty if there is none.</summary>
        public ReadOnlySpan<byte> Poll(double nowMs)
        {
            message.Clear();
            if (connection.Limits is not { } limits || connection.HasLoggedOut) return default;
            Outbox.Write(message, limits, nowMs);
            double intervalMs = connection.Ping < Clock.RoundTripSamples ? EarlyPingIntervalMs : PingIntervalMs;
            if (nowMs - connection.PingedMs >= intervalMs)
            {
                message.Number(4, ++connection.Ping);
                connection.PingedMs = nowMs;
            }
            connection.HasLoggedOut = IsLeaving && Move == null && !Outbox.HasUnsent;
            message.Number(5, connection.HasLoggedOut ? 1 : 0);
            if (connection.IsArriving) Identity.WriteBookmark(message, 6);
            connection.IsArriving = false;
            bool isOwed = connection.Received - connection.Acknowledged >= Math.Max(1, limits.AcknowledgeEvery);
            if (isOwed || !message.Written.IsEmpty) message.Number(3, connection.Acknowledged = connection.Received);
            return message.Written;
        }

        private void ReadPong(Reader pong, double nowMs)
        {
            if (connection.Ping != 0 && Fields.Number(pong, 1) == connection.Ping)
                Clock.NoteRoundTrip(nowMs - connection.PingedMs - Fields.Number(pong, 2) / 1000.0);
        }

        private void ReadNotice(Reader notice)
        {
            while (!notice.IsDone)
            {
                uint tag = notice.Varint();
                switch (tag)
                {
                    case 1 << 3 | Sized: ReadWelcome(notice.Field()); break;
                    case 2 << 3 | Sized: ReadPublication(notice.Field()); break;
                    case 3 << 3 | Sized: ReadPause(notice.Field()); break;
                    case 4 << 3 | Sized: ReadClose(new Farewell(notice.Field())); break;
                    case 5 << 3 | Sized:
                        notice.Field();
                        events.Add(new Event(EventKind.Gap));
                        break;
                    case 6 << 3 | Sized:
                        events.Add(new Event(EventKind.Queued, number: Fields.Number(notice.Field(), 1)));
                        break;
                    case 7 << 3 | Sized: ReadUpgrade(notice.Field()); break;
                    case 8 << 3 | Sized: ReadMove(notice.Field()); break;
                    default: notice.Skip(tag); break;
                }
            }
        }

        private void ReadWelcome(Reader notice)
        {
            EventKind kind = Identity.HasLogin ? EventKind.Resumed : EventKind.Welcomed;
            Welcome? earlier = Identity.Welcome;
            Welcome welcome = Identity.ReadWelcome(notice);
            if (!connection.IsArriving) events.Add(new Event(kind, welcome));
            // The old connection may have been left just before its notice of an upgrade.
            else if (welcome.Rules.Version != earlier!.Rules.Version) events.Add(new Event(EventKind.Upgraded, welcome));
            connection.Limits = welcome.Limits;
            Clock.TickMs = 1000.0 / Math.Max(1, welcome.Rules.TickRate);
            Clock.InputDelayTicks = welcome.Rules.InputDelayTicks;
            View.Restart();
            Outbox.Restart();
        }

        private void ReadUpgrade(Reader notice)
        {
            Welcome welcome = Identity.ReadUpgrade(notice);
            events.Add(new Event(EventKind.Upgraded, welcome));
            Clock.InputDelayTicks = welcome.Rules.InputDelayTicks;
            if (Fields.Number(notice, 3) != 0) View.Restart();
        }

        private void ReadMove(Reader notice)
        {
            if (!IsLeaving && connection.Limits != null) Move ??= new Move(notice);
        }

        private void ReadPublication(Reader notice) =>
            events.Add(new Event(EventKind.Published, Fields.Text(notice, 1), payload: Fields.Nested(notice, 2).Range));

        private void ReadPause(Reader notice)
        {
            IsPaused = true;
            PauseReason reason = Fields.Number(notice, 1) == PausedByOperator ? PauseReason.Stopped : PauseReason.Waiting;
            events.Add(new Event(EventKind.Paused, number: (long)reason));
        }

        /// <summary>A login that ends unasked is followed by another. Any other end is the gateway's to judge.</summary>
        private void ReadClose(Farewell farewell)
        {
            if (farewell.Closure.Reason == CloseReason.LoggedOut && !IsLeaving)
            {
                if (Identity.HasLogin) events.Add(new Event(EventKind.Expired, number: Outbox.Expire()));
                if (Identity.HasBookmark) events.Add(new Event(EventKind.Gap));
                Identity.ForgetLogin();
                (Applied, farewell.Retry) = (Outbox.Base, true);
            }
            connection.Limits = null;
            events.Add(new Event(EventKind.Farewell, farewell));
        }

        private void ReadUpdate(Reader fields, double nowMs)
        {
            if (IsPaused) events.Add(new Event(EventKind.Unpaused));
            IsPaused = false;
            var update = new Update(fields);
            View.Apply(update, events);
            Clock.NoteUpdate(update.Tick, nowMs);
            Applied = Outbox.Base + update.Applied ?? Applied;
            Outbox.Commit(Outbox.Base + update.Committed);
            for (Reader rest = fields; Fields.TryFind(rest, 6, Sized, out rest);)
            {
                Reader emit = rest.Field();
                var position = new Position(Fields.Signed(emit, 1), Fields.Signed(emit, 2), Fields.Signed(emit, 3));
                events.Add(new Event(EventKind.Emitted, payload: Fields.Nested(emit, 4).Range, position: position));
            }
            events.Add(new Event(EventKind.Ticked, number: update.Tick));
        }

        /// <summary>What starts again with each connection.</summary>
        private sealed class Connection
        {
            /// <summary>Known from its welcome to its close.</summary>
            public Limits? Limits;

            public long Received, Acknowledged, Ping;
            public double PingedMs = double.NegativeInfinity;
            public bool HasLoggedOut;

            /// <summary>It came of a move, and has yet to send the bookmark.</summary>
            public bool IsArriving;
        }
    }
}
