#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>Takes a cosmetic effect. Its bytes last only for the call.</summary>
    public delegate void EmitHandler(ReadOnlySpan<byte> payload, Position position);

    /// <summary>Takes a message on a topic. Its bytes last only for the call.</summary>
    public delegate void PublicationHandler(string topic, ReadOnlySpan<byte> payload);

    /// <summary>
    /// The events of a <see cref="Client"/>. An update is applied in full before any of its events, and a handler that
    /// throws costs no other handler an event.
    /// </summary>
    public abstract class ClientEvents
    {
        private readonly Listeners<Action<Welcome, bool>> welcomed = new();
        private readonly Listeners<Action<Welcome>> upgraded = new();
        private readonly Listeners<Action<int>> queued = new();
        private readonly Listeners<Action<Entity>> entered = new();
        private readonly Listeners<Action<Entity>> updated = new();
        private readonly Listeners<Action<Entity, bool>> left = new();
        private readonly Listeners<EmitHandler> emitted = new();
        private readonly Listeners<Action<long>> ticked = new();
        private readonly Listeners<PublicationHandler> published = new();
        private readonly Listeners<Action> gap = new();
        private readonly Listeners<Action<PauseReason>> paused = new();
        private readonly Listeners<Action> unpaused = new();
        private readonly Listeners<Action<Closure>> reconnecting = new();
        private readonly Listeners<Action<int>> expired = new();
        private readonly Listeners<Action<Closure>> closed = new();
        private readonly Listeners<Action<Exception>> error = new();

        private protected ClientEvents()
        {
        }

        /// <summary>A login succeeded, or with <c>true</c> a resume of it.</summary>
        public event Action<Welcome, bool> Welcomed { add => welcomed.Add(value); remove => welcomed.Remove(value); }

        /// <summary>Another build of the game runs the world. The login, the connection and the inputs go on.</summary>
        public event Action<Welcome> Upgraded { add => upgraded.Add(value); remove => upgraded.Remove(value); }

        /// <summary>The world is full, and the login waits at this position. 1 is next.</summary>
        public event Action<int> Queued { add => queued.Add(value); remove => queued.Remove(value); }

        /// <summary>An entity came into view.</summary>
        public event Action<Entity> Entered { add => entered.Add(value); remove => entered.Remove(value); }

        /// <summary>An entity's parts or course changed. Going straight on is no change.</summary>
        public event Action<Entity> Updated { add => updated.Add(value); remove => updated.Remove(value); }

        /// <summary>An entity is out of view, or with <c>true</c> gone from the world.</summary>
        public event Action<Entity, bool> Left { add => left.Add(value); remove => left.Remove(value); }

        /// <summary>The game showed a cosmetic effect.</summary>
        public event EmitHandler Emitted { add => emitted.Add(value); remove => emitted.Remove(value); }

        /// <summary>The last event of each update.</summary>
        public event Action<long> Ticked { add => ticked.Add(value); remove => ticked.Remove(value); }

        /// <summary>A message came on a topic. Each comes once and in order, also through a resume.</summary>
        public event PublicationHandler Published { add => published.Add(value); remove => published.Remove(value); }

        /// <summary>Publications may be missing here: the client was too far behind, or was away.</summary>
        public event Action Gap { add => gap.Add(value); remove => gap.Remove(value); }

        /// <summary>The player's part of the world stands still.</summary>
        public event Action<PauseReason> Paused { add => paused.Add(value); remove => paused.Remove(value); }

        /// <summary>The world goes on.</summary>
        public event Action Unpaused { add => unpaused.Add(value); remove => unpaused.Remove(value); }

        /// <summary>A connection failed or broke, and another will be tried.</summary>
        public event Action<Closure> Reconnecting { add => reconnecting.Add(value); remove => reconnecting.Remove(value); }

        /// <summary>
        /// The login has ended unasked, as after a sleep or a restart of the server, and the client will log in again.
        /// The world may or may not have applied this many of the last inputs. They are not sent again, and from now
        /// on count as applied and committed.
        /// </summary>
        public event Action<int> Expired { add => expired.Add(value); remove => expired.Remove(value); }

        /// <summary>The last event: after a logout, a kick, a refusal, or a newer login of the same player.</summary>
        public event Action<Closure> Closed { add => closed.Add(value); remove => closed.Remove(value); }

        /// <summary>
        /// A handler or the token's function threw, and the client went on. If nothing handles this, the exception is
        /// written to <see cref="Console.Error"/>.
        /// </summary>
        public event Action<Exception> Error { add => error.Add(value); remove => error.Remove(value); }

        internal void Raise<T>(Listeners<Action<T>> listeners, T detail)
        {
            foreach (Action<T> handler in listeners.All)
            {
                try { handler(detail); }
                catch (Exception exception) { Report(exception); }
            }
        }

        internal void Raise<T1, T2>(Listeners<Action<T1, T2>> listeners, T1 first, T2 second)
        {
            foreach (Action<T1, T2> handler in listeners.All)
            {
                try { handler(first, second); }
                catch (Exception exception) { Report(exception); }
            }
        }

        internal void Report(Exception exception)
        {
            if (error.All.Length == 0) Console.Error.WriteLine(exception);
            foreach (Action<Exception> handler in error.All)
            {
                try { handler(exception); }
                catch (Exception another) { Console.Error.WriteLine(another); }
            }
        }

        private protected void RaiseReconnecting(Closure why) => Raise(reconnecting, why);

        private protected void RaiseClosed(Closure why) => Raise(closed, why);

        private protected void Raise(in Event it, ReadOnlySpan<byte> message)
        {
            switch (it.Kind)
            {
                case EventKind.Welcomed or EventKind.Resumed:
                    Raise(welcomed, (Welcome)it.Subject!, it.Kind == EventKind.Resumed);
                    break;
                case EventKind.Upgraded: Raise(upgraded, (Welcome)it.Subject!); break;
                case EventKind.Queued: Raise(queued, (int)it.Number); break;
                case EventKind.Expired: Raise(expired, (int)it.Number); break;
                case EventKind.Entered: Raise(entered, (Entity)it.Subject!); break;
                case EventKind.Updated: Raise(updated, (Entity)it.Subject!); break;
                case EventKind.Left or EventKind.Gone: Raise(left, (Entity)it.Subject!, it.Kind == EventKind.Gone); break;
                case EventKind.Emitted: RaiseEmitted(message[it.Payload], it.Position); break;
                case EventKind.Ticked: Raise(ticked, it.Number); break;
                case EventKind.Published: RaisePublished((string)it.Subject!, message[it.Payload]); break;
                case EventKind.Gap: Raise(gap); break;
                case EventKind.Paused: Raise(paused, (PauseReason)it.Number); break;
                case EventKind.Unpaused: Raise(unpaused); break;
            }
        }

        private void Raise(Listeners<Action> listeners)
        {
            foreach (Action handler in listeners.All)
            {
                try { handler(); }
                catch (Exception exception) { Report(exception); }
            }
        }

        private void RaiseEmitted(ReadOnlySpan<byte> payload, Position position)
        {
            foreach (EmitHandler handler in emitted.All)
            {
                try { handler(payload, position); }
                catch (Exception exception) { Report(exception); }
            }
        }

        private void RaisePublished(string topic, ReadOnlySpan<byte> payload)
        {
            foreach (PublicationHandler handler in published.All)
            {
                try { handler(topic, payload); }
                catch (Exception exception) { Report(exception); }
            }
        }
    }
}
