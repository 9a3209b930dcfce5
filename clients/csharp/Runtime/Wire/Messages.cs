#nullable enable

using System;
using static Gamegrid.Wire.Reader;

// Messages of client.proto, whose field numbers these are.

namespace Gamegrid.Wire
{
    /// <summary>All but its emits.</summary>
    internal readonly ref struct Update
    {
        public Update(Reader message)
        {
            Tick = Fields.Number(message, 1);
            Entities = Fields.Nested(message, 2);
            Applied = Fields.TryFind(message, 3, Number, out Reader applied) ? applied.Count() : null;
            Committed = Fields.Number(message, 4);
            Layer = Fields.TryFind(message, 5, Number, out Reader layer) ? layer.Varint() : null;
            IsComplete = Fields.Number(message, 7) != 0;
            Nudges = Fields.Nested(message, 8);
        }

        public long Tick { get; }
        public Reader Entities { get; }
        public long? Applied { get; }
        public long Committed { get; }
        public uint? Layer { get; }
        public bool IsComplete { get; }
        public Reader Nudges { get; }
    }

    internal sealed class Limits
    {
        public long AcknowledgeEvery, MaxMessageBytes, MaxInputBytes, MaxInputsPerSecond, MaxPendingInputs;

        public static Limits Read(Reader message) => new()
        {
            AcknowledgeEvery = Fields.Number(message, 1),
            MaxMessageBytes = Fields.Number(message, 2),
            MaxInputBytes = Fields.Number(message, 3),
            MaxInputsPerSecond = Fields.Number(message, 4),
            MaxPendingInputs = Fields.Number(message, 5),
        };
    }

    /// <summary>A gateway's <c>Close</c>.</summary>
    internal sealed class Farewell
    {
        public Farewell(Reader message)
        {
            long reason = Fields.Number(message, 1);
            Closure = new Closure(
                reason <= (long)CloseReason.Incompatible ? (CloseReason)reason : CloseReason.Unspecified,
                Fields.Text(message, 2),
                Fields.TryFind(message, 6, Sized, out Reader ban) ? BanEnd(ban.Field()) : null);
            Retry = Fields.Number(message, 3) != 0;
            RetryAfterMs = Fields.Number(message, 4);
            RedirectUrl = Fields.Text(message, 5);
        }

        public Closure Closure { get; }
        public bool Retry { get; set; }
        public long RetryAfterMs { get; }
        public string RedirectUrl { get; }

        private static DateTimeOffset BanEnd(Reader ban)
        {
            long unixMs = Fields.Number(ban, 1);
            bool ends = unixMs > 0 && unixMs < DateTimeOffset.MaxValue.ToUnixTimeMilliseconds();
            return ends ? DateTimeOffset.FromUnixTimeMilliseconds(unixMs) : DateTimeOffset.MaxValue;
        }
    }
}
