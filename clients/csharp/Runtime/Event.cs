#nullable enable

using System;

namespace Gamegrid
{
    internal enum EventKind
    {
        Welcomed, Resumed, Upgraded, Queued, Expired, Entered, Updated, Left, Gone,
        Emitted, Ticked, Published, Gap, Paused, Unpaused, Farewell,
    }

    /// <summary>Something that a message said. It waits until the message is applied in full.</summary>
    internal readonly struct Event
    {
        public readonly EventKind Kind;

        /// <summary>The welcome, the entity, the topic or the farewell.</summary>
        public readonly object? Subject;

        public readonly long Number;

        /// <summary>Where it lies in the message.</summary>
        public readonly Range Payload;

        public readonly Position Position;

        public Event(
            EventKind kind, object? subject = null, long number = 0, Range payload = default, Position position = default) =>
            (Kind, Subject, Number, Payload, Position) = (kind, subject, number, payload, position);
    }
}
