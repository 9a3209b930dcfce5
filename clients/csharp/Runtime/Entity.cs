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
        /// <summary>Longer than any true chain. Updates that were put off can make a ring for a moment.</summary>
        private const int MaxCarriers = 16;

        private readonly History history = new();
        private readonly List<Slot> slots = new();
        private long update;
        private ushort worldTurn;

        internal Entity(EntityId id, long tick) => (Id, EnteredTick) = (id, tick);

        /// <summary>Its name.</summary>
        public EntityId Id { get; }

        /// <summary>Where it is in the latest update.</summary>
        public Position Position { get; private set; }

        /// <summary>Which way it faces in the latest update, in radians from x toward y, from 0 to 2π.</summary>
        public double Heading => worldTurn * (Pose.FullTurn / 65_536);

        /// <summary>What carries it, if there is such a thing that the player may see.</summary>
        public Entity? Carrier { get; private set; }

        /// <summary>Where it is on its carrier: ahead of that, a quarter turn on from there, and above it.</summary>
        public Position Offset { get; private set; }

        /// <summary>Rises whenever a part is set or removed.</summary>
        public long Version { get; private set; }

        /// <summary>For the game's own use, such as the object that draws the entity.</summary>
        public object? Tag { get; set; }

        /// <summary>The decoded parts of generated code.</summary>
        internal object? Typed { get; set; }

        /// <summary>Both count from the carrier, if there is one. The turn is in 65,536ths of a circle.</summary>
        internal Track Track { get; set; }

        internal ushort Turn { get; set; }

        internal EntityId? CarrierId { get; set; }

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
        public Point PositionAt(double tick)
        {
            // Only the lowest of a chain of carriers has a track in the world.
            Entity root = this;
            for (int left = MaxCarriers; root.Carrier != null && left > 0; left--) root = root.Carrier;
            double ahead = root.CarrierId == null ? history.Reckoning(tick) / Track.VelocityScale : 0;
            var (at, velocity) = (history.At(tick).Position, root.Track.Velocity);
            return new Point(at.X + velocity.X * ahead, at.Y + velocity.Y * ahead, at.Z + velocity.Z * ahead);
        }

        /// <summary>Its heading at a tick, which may have a fraction.</summary>
        public double HeadingAt(double tick) => history.At(tick).Heading;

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
            (Track, Turn, CarrierId, IsStale) = (default, 0, null, false);
        }

        /// <summary>Records where it is in the view's latest update, once, and after its carrier.</summary>
        internal void Advance(View view, int passengers = 0)
        {
            if (update == view.Updates || passengers > MaxCarriers) return;
            (update, EnteredTick) = (view.Updates, Math.Min(EnteredTick, view.Tick));
            Carrier = CarrierId is { } id && view.Entities.TryGetValue(id, out Entity? found) ? found : null;
            Offset = Carrier == null ? default : Track.At(view.Tick);
            // While its carrier is not in view, it stays where it was.
            if (CarrierId == null) (Position, worldTurn) = (Track.At(view.Tick), Turn);
            else if (Carrier != null) Follow(Carrier, view, passengers);
            history.Add(view.Tick, new Pose(Position, Heading), Jumped);
            Jumped = false;
        }

        private void Follow(Entity carrier, View view, int passengers)
        {
            static int Round(double value) => unchecked((int)(long)Math.Floor(value + 0.5));
            if (!carrier.IsStale) carrier.Advance(view, passengers + 1);
            Point way = new Pose(default, carrier.Heading).PlaceOf(Offset);
            Position = carrier.Position + new Position(Round(way.X), Round(way.Y), Offset.Z);
            worldTurn = unchecked((ushort)(carrier.worldTurn + Turn));
            Jumped |= carrier.history.HasJustJumped;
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
