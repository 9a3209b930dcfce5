#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>Straight-line motion, in the arithmetic that the gateway uses to decide on corrections.</summary>
    internal readonly struct Track
    {
        public const int VelocityScale = 1 << ScaleBits;

        private const int ScaleBits = 6;
        private const int MaxDrift = 2;
        private const long MaxElapsedTicks = 1 << 20;

        private readonly long start;
        private readonly Position origin;

        private Track(long start, Position origin, Position velocity) =>
            (this.start, this.origin, Velocity) = (start, origin, velocity);

        /// <summary>In 64ths of a unit per tick.</summary>
        public Position Velocity { get; }

        public Position At(long tick)
        {
            long elapsed = Math.Clamp(tick - start, 0, MaxElapsedTicks);
            int Travel(int speed) => unchecked((int)((speed * elapsed + VelocityScale / 2) >> ScaleBits));
            return origin + new Position(Travel(Velocity.X), Travel(Velocity.Y), Travel(Velocity.Z));
        }

        public Track Corrected(long newStart, Position shift, Position turn) =>
            new(newStart, At(newStart) + shift, Velocity + turn);

        /// <summary>The track that lies this offset from this one at a tick, with the velocity that got it there.</summary>
        public Track Nudged(long tick, Position offset)
        {
            static bool IsSmall(int axis) => axis is >= -MaxDrift and <= MaxDrift;
            bool isDrift = IsSmall(offset.X) && IsSmall(offset.Y) && IsSmall(offset.Z) && Velocity != default;
            long ticks = isDrift ? Math.Clamp(tick - start, 1, MaxElapsedTicks) : 1;
            Position from = At(tick - ticks), to = At(tick) + offset;
            int Speed(int before, int after) => unchecked((int)((long)(after - before) * VelocityScale / ticks));
            return new Track(tick, to, new Position(Speed(from.X, to.X), Speed(from.Y, to.Y), Speed(from.Z, to.Z)));
        }
    }
}
