#nullable enable

using System;
using System.Collections.Generic;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>Says where and when to connect next.</summary>
    internal sealed class Redial
    {
        private const double FirstRetryMs = 100, LongestRetryMs = 2000;

        private readonly IReadOnlyList<string> urls;

        /// <summary>Some runtimes would seed it by the time, which clients that start together share.</summary>
        private readonly Random random = new(Guid.NewGuid().GetHashCode());

        private int next;
        private double backoffMs = FirstRetryMs;
        private string redirect = "";

        public Redial(IReadOnlyList<string> urls) => this.urls = urls;

        public double DueMs { get; private set; } = double.NegativeInfinity;

        /// <summary>When the first of the failures in a row was.</summary>
        public double? FailingSinceMs { get; private set; }

        public string TakeUrl()
        {
            if (redirect.Length > 0) return redirect;
            string url = urls[next];
            next = (next + 1) % urls.Count;
            return url;
        }

        public void NoteSuccess() => (backoffMs, FailingSinceMs) = (FirstRetryMs, null);

        public void NoteFailure(double nowMs, Farewell? advice)
        {
            FailingSinceMs ??= nowMs;
            // The random share keeps the clients of a dead gateway from all returning at once.
            DueMs = nowMs + backoffMs * (0.5 + random.NextDouble() / 2) + (advice?.RetryAfterMs ?? 0);
            backoffMs = Math.Min(2 * backoffMs, LongestRetryMs);
            redirect = advice?.RedirectUrl ?? "";
        }
    }
}
