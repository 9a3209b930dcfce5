#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>
    /// The handlers of one event. A multicast delegate stops at the first that throws, and allocates to list them.
    /// </summary>
    internal sealed class Listeners<T>
        where T : Delegate
    {
        private T? combined;

        /// <summary>A change makes a new array, so a handler can add and remove handlers.</summary>
        public T[] All { get; private set; } = Array.Empty<T>();

        public void Add(T? handler) => Set(Delegate.Combine(combined, handler));

        public void Remove(T? handler) => Set(Delegate.Remove(combined, handler));

        private void Set(Delegate? handlers)
        {
            combined = (T?)handlers;
            All = Array.ConvertAll(handlers?.GetInvocationList() ?? Array.Empty<Delegate>(), each => (T)each);
        }
    }
}
