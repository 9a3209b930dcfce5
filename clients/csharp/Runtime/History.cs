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

        private readonly (long Tick, Pose Pose, bool Jumped)[] samples = new (long, Pose, bool)[Updates];
        private int count;

        public bool HasJustJumped => count > 0 && samples[count - 1].Jumped;

        public void Add(long tick, Pose pose, bool jumped)
        {
            // A new connection can repeat ticks. The samples before those keep a move smooth.
            while (count > 0 && tick <= samples[count - 1].Tick) count--;
            if (count == Updates) Array.Copy(samples, 1, samples, 0, --count);
            samples[count++] = (tick, pose, jumped);
        }

        /// <summary>It stops at the latest update.</summary>
        public Pose At(double tick)
        {
            if (count == 0 || tick < samples[0].Tick) return samples[0].Pose;
            for (int index = 1; index < count; index++)
            {
                var (before, after) = (samples[index - 1], samples[index]);
                if (tick < after.Tick)
                    return before.Pose.Toward(after.Pose, after.Jumped ? 0 : (tick - before.Tick) / (after.Tick - before.Tick));
            }
            return samples[count - 1].Pose;
        }

        /// <summary>For how many ticks past the latest update to go on moving.</summary>
        public double Reckoning(double tick) => count == 0 ? 0 : Math.Clamp(tick - samples[count - 1].Tick, 0, MaxReckoningTicks);
    }
}
