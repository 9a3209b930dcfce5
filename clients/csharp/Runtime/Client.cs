#nullable enable

using System;
using System.Collections.Generic;
using System.IO;
using System.Threading.Tasks;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>
    /// A player. It connects, resumes and logs in again by itself until <see cref="ClientEvents.Closed"/>, all within
    /// <see cref="Poll"/>. Use it from one thread.
    /// </summary>
    public sealed class Client : ClientEvents, IDisposable
    {
        /// <summary>No message from a gateway is larger.</summary>
        public const int MaxServerMessageBytes = 4 << 20;

        private const double SilenceMs = 5000;

        /// <summary>The gateway says nothing while a login waits, for up to 10 s.</summary>
        private const double LoginMs = 12_000;

        private const double MoveMs = 4000;

        private const double DefaultGiveUpMs = 60_000;

        /// <summary>More than a gateway sends without an acknowledgement.</summary>
        private const int MaxMessagesPerPoll = 4096;

        private static readonly Closure LoggedOut = new(CloseReason.LoggedOut, "logged out");

        private readonly ClientOptions options;
        private readonly Session session;
        private readonly Redial redial;
        private Link? link;

        /// <summary>The second connection of a move, until it is welcomed or given up.</summary>
        private Link? second;

        private bool isPolling;

        /// <summary>A client that starts to connect in its first poll.</summary>
        public Client(ClientOptions options)
        {
            this.options = options ?? throw new ArgumentNullException(nameof(options));
            session = new Session(options.Credential, options.Schema);
            redial = new Redial(options.Urls);
        }

        /// <summary>Who the player is, and the world's rules, once a login has succeeded.</summary>
        public Welcome? Welcome => session.Identity.Welcome;

        /// <summary>Whether there is a welcomed connection right now.</summary>
        public bool IsConnected => link?.IsWelcomed ?? false;

        /// <summary>Whether the player's part of the world stands still.</summary>
        public bool IsPaused => session.IsPaused;

        /// <summary>Why the client has ended, once it has.</summary>
        public Closure? Closure { get; private set; }

        /// <summary>The tick of the latest update, or 0.</summary>
        public long Tick => session.View.Tick;

        /// <summary>The layer of everything in view.</summary>
        public uint Layer => session.View.Layer;

        /// <summary>What is in view in the latest update.</summary>
        public Dictionary<EntityId, Entity>.ValueCollection Entities => session.View.Entities.Values;

        /// <summary>The player's own entity, from the first update on.</summary>
        public Entity? Me => Welcome == null ? null : Find(Welcome.Id);

        /// <summary>The number of the last input that <see cref="Me"/> has applied. A rollback can lower it.</summary>
        public long Applied => session.Applied;

        /// <summary>The number of the last input that is durable.</summary>
        public long Committed => session.Outbox.Committed;

        /// <summary>The number of the present login's first input. Numbers go on rising through logins.</summary>
        public long FirstInput => session.Outbox.Base + 1;

        /// <summary>The time to the gateway and back.</summary>
        public double RoundTripMs => session.Clock.RoundTripMs;

        /// <summary>The tick to draw others at now, with a fraction. Inputs carry it, for lag compensation.</summary>
        public double RenderTick => session.Clock.RenderTick(options.NowMs());

        /// <summary>
        /// The tick, with a fraction, that the world will have reached when an input sent now has arrived and waited
        /// out the game's input delay.
        /// </summary>
        public double ArrivalTick => session.Clock.ArrivalTick(options.NowMs());

        /// <summary>A logout has no connection, and no input that would need one.</summary>
        private bool HasLeft => session.IsLeaving && !IsConnected && session.Outbox.IsEmpty;

        /// <summary>The entity with this id, if it is in view.</summary>
        public Entity? Find(EntityId id) => session.View.Entities.TryGetValue(id, out Entity? entity) ? entity : null;

        /// <summary>
        /// Fills a list with what was in view at a recent tick, such as the render tick. Some of it has left since.
        /// </summary>
        public void EntitiesAt(double tick, List<Entity> into) => session.View.At(tick, into);

        /// <summary>
        /// Reads what has come, raises its events on this thread, and sends what is due. Call it in every frame. It
        /// never blocks.
        /// </summary>
        /// <exception cref="InvalidOperationException">A handler calls it.</exception>
        public void Poll()
        {
            if (isPolling) throw new InvalidOperationException("a handler cannot call Poll, which is calling it");
            if (HasLeft) Close(LoggedOut);
            if (Closure != null || link == null && options.NowMs() < redial.DueMs) return;
            isPolling = true;
            link ??= new Link(redial.TakeUrl(), options.NowMs() + SilenceMs);
            try
            {
                // The move goes first: if its welcome and the old connection's end both wait, the welcome caused the end.
                if (second != null && TryArrive(second, out ReadOnlySpan<byte> welcome)) Receive(link, welcome);
                if (link is { } current) Drive(current, current.Socket ??= options.OpenSocket(current.Url));
            }
            catch (InvalidDataException exception)
            {
                Close(new Closure(CloseReason.Malformed, $"a message of the gateway cannot be read: {exception.Message}"));
            }
            catch (Exception exception)
            {
                if (link != null) Retry($"the connection to {link.Url} failed: {exception.GetBaseException().Message}");
            }
            finally
            {
                isPolling = false;
            }
        }

        /// <summary>
        /// Sends an input, which the player's entity gets exactly once, also through a resume, unless it is
        /// superseded, or late in a game that drops such inputs. The bytes are copied.
        /// </summary>
        /// <returns>
        /// Null if it is refused: before the first welcome, from <see cref="ClientEvents.Expired"/> to the next, after
        /// the logout, and while 1,024 inputs are uncommitted.
        /// </returns>
        /// <exception cref="ArgumentException">It is larger than the gateway allows.</exception>
        public SentInput? Send(ReadOnlySpan<byte> payload, SendOptions how = default)
        {
            SentInput? sent = Closure == null ? session.Send(payload, options.NowMs(), how) : null;
            Flush();
            return sent;
        }

        /// <summary>
        /// Sends the last inputs and ends the login. Go on polling until <see cref="ClientEvents.Closed"/>. With no
        /// connection it resumes first if any input is not committed, and otherwise leaves the login to expire.
        /// </summary>
        public void Logout()
        {
            session.IsLeaving = true;
            // The other gateway knows of no move until it has the hello.
            if (second?.IsGreeted != true) AbandonMove();
            Flush();
        }

        /// <summary>Sends a logout if there is a connection, and ends at once and with no event, as when the game quits.</summary>
        public void Dispose()
        {
            AbandonMove();
            Logout();
            Disconnect();
            Closure ??= LoggedOut;
        }

        private void Drive(Link current, ISocket socket)
        {
            if (socket.Poll() && Greet(current))
            {
                for (int count = 0; count < MaxMessagesPerPoll && link == current; count++)
                {
                    if (!socket.TryReceive(out ReadOnlySpan<byte> message)) break;
                    Receive(current, message);
                }
            }
            Flush();
            if (link != current) return;
            if (current.SendFailure != null) throw current.SendFailure;
            if (options.NowMs() >= current.DeadlineMs) Retry($"{current.Url} does not answer");
            else if (session.Move is { } move) BeginMove(current.Url, move.Url);
        }

        private void BeginMove(string from, string to)
        {
            static bool IsSecure(string url) => url.StartsWith("wss:", StringComparison.OrdinalIgnoreCase);
            // The login would go in clear text.
            if (IsSecure(from) && !IsSecure(to)) AbandonMove();
            else second ??= new Link(to, options.NowMs() + MoveMs);
        }

        /// <summary>Drives the second connection. Returns whether it is now the connection, by the message that it gives.</summary>
        private bool TryArrive(Link next, out ReadOnlySpan<byte> welcome)
        {
            MoveProgress progress = FollowMove(next, out welcome);
            if (progress == MoveProgress.Arrived)
            {
                Link? old = link;
                (link, second, next.IsWelcomed) = (next, null, true);
                Release(old);
                return link == next;
            }
            if (progress == MoveProgress.Refused || options.NowMs() >= next.DeadlineMs) AbandonMove();
            return false;
        }

        private MoveProgress FollowMove(Link next, out ReadOnlySpan<byte> message)
        {
            message = default;
            var progress = MoveProgress.Waiting;
            try
            {
                ISocket socket = next.Socket ??= options.OpenSocket(next.Url);
                if (!socket.Poll()) return progress;
                if (!next.IsGreeted) socket.Send(session.MoveHello());
                next.IsGreeted = true;
                for (int count = 0; count < MaxMessagesPerPoll && progress == MoveProgress.Waiting; count++)
                {
                    if (!socket.TryReceive(out message)) break;
                    progress = session.FollowMove(message);
                }
                return progress;
            }
            catch (Exception)
            {
                // The old connection goes on, so the game need not hear of it.
                return MoveProgress.Refused;
            }
        }

        private void AbandonMove()
        {
            Link? abandoned = second;
            second = null;
            session.AbandonMove();
            Release(abandoned);
        }

        /// <summary>
        /// Returns whether the hello is sent. A token is fetched only now, so that it is fresh, and is not fetched
        /// while no gateway answers.
        /// </summary>
        private bool Greet(Link current)
        {
            if (current.IsGreeted) return true;
            string? token;
            try
            {
                if (current.Token == null)
                {
                    current.DeadlineMs = options.NowMs() + LoginMs;
                    Func<Task<string>>? fetch = session.Identity.HasLogin ? null : options.Credential.FetchToken;
                    current.Token = fetch != null ? fetch() : Task.FromResult("");
                }
                if (!current.Token.IsCompleted) return false;
                token = current.Token.GetAwaiter().GetResult();
            }
            catch (Exception exception)
            {
                Report(exception);
                if (link == current) Retry($"there is no token: {exception.Message}");
                return false;
            }
            current.Send(session.Hello(token));
            return current.IsGreeted = true;
        }

        private void Receive(Link current, ReadOnlySpan<byte> message)
        {
            double nowMs = options.NowMs();
            current.DeadlineMs = nowMs + SilenceMs;
            foreach (Event it in session.Receive(message, nowMs))
            {
                if (link != current) return;
                if (it.Kind is EventKind.Welcomed or EventKind.Resumed or EventKind.Queued) redial.NoteSuccess();
                if (it.Kind is EventKind.Welcomed or EventKind.Resumed) current.IsWelcomed = true;
                if (it.Subject is not Farewell farewell) Raise(it, message);
                else if (farewell.Retry) Retry(farewell.Closure, farewell);
                else Close(farewell.Closure);
            }
            Flush();
        }

        private void Flush()
        {
            while (link is { IsWelcomed: true } current && session.Poll(options.NowMs()) is { IsEmpty: false } message)
                current.Send(message);
        }

        private void Retry(string cause) => Retry(new Closure(CloseReason.Unreachable, cause), null);

        private void Retry(Closure why, Farewell? advice)
        {
            double nowMs = options.NowMs();
            redial.NoteFailure(nowMs, advice);
            bool isPlaying = Welcome != null && !session.IsLeaving;
            double patienceMs =
                options.GiveUpAfter?.TotalMilliseconds ?? (isPlaying ? double.PositiveInfinity : DefaultGiveUpMs);
            if (nowMs - redial.FailingSinceMs >= patienceMs)
            {
                Close(why);
                return;
            }
            Disconnect();
            if (!HasLeft) RaiseReconnecting(why);
        }

        private void Close(Closure why)
        {
            Disconnect();
            if (Closure == null) RaiseClosed(Closure = why);
        }

        private void Disconnect()
        {
            Link? ended = link;
            link = null;
            AbandonMove();
            Release(ended);
        }

        private void Release(Link? ended)
        {
            try { ended?.Socket?.Dispose(); }
            catch (Exception exception) { Report(exception); }
        }

        /// <summary>One attempt to connect, and the connection that comes of it.</summary>
        private sealed class Link
        {
            public readonly string Url;
            public ISocket? Socket;
            public Task<string>? Token;
            public bool IsGreeted, IsWelcomed;

            /// <summary>By when something must come.</summary>
            public double DeadlineMs;

            /// <summary>It waits for the end of a poll, as the gateway's last word may still be there to read.</summary>
            public Exception? SendFailure;

            public Link(string url, double deadlineMs) => (Url, DeadlineMs) = (url, deadlineMs);

            public void Send(ReadOnlySpan<byte> message)
            {
                if (SendFailure != null) return;
                try { Socket!.Send(message); }
                catch (Exception exception) { SendFailure = exception; }
            }
        }
    }
}
