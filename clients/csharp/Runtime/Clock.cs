#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>Follows the world's ticks on the local clock. Its ticks have fractions.</summary>
    internal sealed class Clock
    {
        /// <summary>The round trip is the median of this many, as a slow frame makes some of them far too long.</summary>
        public const int RoundTripSamples = 5;

        /// <summary>Drawing this far behind leaves a tick of slack for an update that is late.</summary>
        private const double RenderDelayTicks = 2;

        /// <summary>Slack for an input that travels slower than the mean.</summary>
        private const double InputMarginTicks = 0.5;

        /// <summary>An update further off the line than this means a pause or a jump, and not jitter.</summary>
        private const double ResetTicks = 6;

        /// <summary>A step in the line or the round trip would show as a hitch, so it is spread out.</summary>
        private const double Weight = 0.05;

        private readonly double[] roundTripsMs = new double[RoundTripSamples];
        private long roundTrips;

        /// <summary>Follows the round trip, a little with each update.</summary>
        private double leadMs;

        /// <summary>The tick at local time 0, on the line through the arrivals of updates.</summary>
        private double origin = double.NegativeInfinity;

        private long latestTick;

        public double TickMs { get; set; } = 50;

        public long InputDelayTicks { get; set; }

        public double RoundTripMs { get; private set; }

        public void NoteUpdate(long tick, double nowMs)
        {
            double error = tick - nowMs / TickMs - origin;
            origin = Math.Abs(error) > ResetTicks ? tick - nowMs / TickMs : origin + Weight * Math.Clamp(error, -1, 1);
            leadMs += Weight * (RoundTripMs - leadMs);
            latestTick = tick;
        }

        public void NoteRoundTrip(double ms)
        {
            roundTripsMs[roundTrips++ % RoundTripSamples] = Math.Max(0, ms);
            ReadOnlySpan<double> samples = roundTripsMs.AsSpan(0, (int)Math.Min(roundTrips, RoundTripSamples));
            // The median is the least sample that half of them do not exceed.
            RoundTripMs = double.PositiveInfinity;
            foreach (double sample in samples)
            {
                int atMost = 0;
                foreach (double other in samples) atMost += other <= sample ? 1 : 0;
                if (2 * atMost >= samples.Length) RoundTripMs = Math.Min(RoundTripMs, sample);
            }
            if (roundTrips == 1) leadMs = RoundTripMs;
        }

        public double RenderTick(double nowMs) => Math.Max(0, NewestTick(nowMs) - RenderDelayTicks);

        /// <summary>Where the world will be when it releases an input sent now, for the next tick.</summary>
        public double ArrivalTick(double nowMs) =>
            NewestTick(nowMs) + leadMs / TickMs + InputMarginTicks + InputDelayTicks;

        /// <summary>It stops soon after the updates do.</summary>
        private double NewestTick(double nowMs) =>
            Math.Min(Math.Max(0, origin + nowMs / TickMs), (double)latestTick + History.MaxReckoningTicks);
    }
}
