#nullable enable

using System;
using System.Collections.Generic;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>
    /// Something in view. The same object stands for it until it leaves, also through a resume or a new login.
    /// </summary>
    public sealed class Entity
    {
        private readonly History history = new();
        private readonly List<Slot> slots = new();

        internal Entity(EntityId id, long tick) => (Id, EnteredTick) = (id, tick);

        /// <summary>Its name.</summary>
        public EntityId Id { get; }

        /// <summary>Where it is in the latest update.</summary>
        public Position Position { get; private set; }

        /// <summary>Rises whenever a part is set or removed.</summary>
        public long Version { get; private set; }

        /// <summary>For the game's own use, such as the object that draws the entity.</summary>
        public object? Tag { get; set; }

        /// <summary>The decoded parts of generated code.</summary>
        internal object? Typed { get; set; }

        internal Track Track { get; set; }

        /// <summary>The next sample is not reached by a straight line.</summary>
        internal bool Jumped { get; set; }

        /// <summary>It is from an earlier connection, and this one has not confirmed it.</summary>
        internal bool IsStale { get; set; }

        internal long EnteredTick { get; private set; }

        internal long LeftTick { get; set; } = long.MaxValue;

        /// <summary>
        /// Where it is at a tick, which may have a fraction: interpolated between recent updates, or
        /// dead-reckoned for a few ticks past the latest.
        /// </summary>
        public Point PositionAt(double tick) => history.At(tick, Track.Velocity);

        /// <summary>Whether it has this part, which may be empty.</summary>
        public bool HasPart(byte number) => Find(number)?.IsPresent ?? false;

        /// <summary>The game's own bytes, or none if the part is absent. The next poll overwrites them.</summary>
        public ReadOnlySpan<byte> Part(byte number) => Find(number) is { } slot ? slot.Bytes.Span : default;

        /// <summary>The <see cref="Version"/> at which this part was last set or removed, or 0.</summary>
        public long PartVersion(byte number) => Find(number)?.Version ?? 0;

        /// <summary>Marks the part as changed, and returns its bytes for the caller to change.</summary>
        internal ByteBuffer ChangePart(byte number)
        {
            Slot? slot = Find(number);
            if (slot == null) slots.Add(slot = new Slot { Number = number });
            (slot.IsPresent, slot.Version) = (true, ++Version);
            return slot.Bytes;
        }

        internal void RemovePart(byte number)
        {
            if (Find(number) is not { IsPresent: true } slot) return;
            (slot.IsPresent, slot.Version) = (false, ++Version);
            slot.Bytes.Clear();
        }

        /// <summary>It enters, and so starts with no parts and no track.</summary>
        internal void Reset()
        {
            foreach (Slot slot in slots) RemovePart(slot.Number);
            (Track, IsStale) = (default, false);
        }

        /// <summary>Records where the track has it in the update of <paramref name="tick"/>.</summary>
        internal void Advance(long tick)
        {
            EnteredTick = Math.Min(EnteredTick, tick);
            Position = Track.At(tick);
            history.Add(tick, Position, Jumped);
            Jumped = false;
        }

        private Slot? Find(byte number)
        {
            foreach (Slot slot in slots)
                if (slot.Number == number) return slot;
            return null;
        }

        /// <summary>It outlives its part, which may come back.</summary>
        private sealed class Slot
        {
            public readonly ByteBuffer Bytes = new();
            public byte Number;
            public bool IsPresent;
            public long Version;
        }
    }
}
