#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>Where an entity was in the last few updates, to interpolate in.</summary>
    internal sealed class History
    {
        public const int Updates = 8;

        /// <summary>How far past the latest update anything keeps moving.</summary>
        public const int MaxReckoningTicks = 5;

        private readonly (long Tick, Position Position, bool Jumped)[] samples = new (long, Position, bool)[Updates];
        private int count;

        public void Add(long tick, Position position, bool jumped)
        {
            // On a new connection the ticks can start again from a lower one.
            if (count > 0 && tick <= samples[count - 1].Tick) count = 0;
            if (count == Updates) Array.Copy(samples, 1, samples, 0, --count);
            samples[count++] = (tick, position, jumped);
        }

        public Point At(double tick, Position velocity)
        {
            if (count == 0 || tick < samples[0].Tick) return samples[0].Position;
            for (int index = 1; index < count; index++)
            {
                var (before, after) = (samples[index - 1], samples[index]);
                if (tick >= after.Tick) continue;
                double share = after.Jumped ? 0 : (tick - before.Tick) / (after.Tick - before.Tick);
                return ((Point)before.Position).Toward(after.Position, share);
            }
            var (lastTick, last, _) = samples[count - 1];
            double ahead = Math.Min(tick - lastTick, MaxReckoningTicks) / Track.VelocityScale;
            return new Point(last.X + velocity.X * ahead, last.Y + velocity.Y * ahead, last.Z + velocity.Z * ahead);
        }
    }
}
