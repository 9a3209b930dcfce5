#nullable enable

using System;
using System.Collections.Generic;

namespace Gamegrid.Typed
{
    /// <summary>A list that knows which of its slots have changed.</summary>
    public sealed class TrackedList<T> : List<T>
    {
        /// <summary>The slots that the last read has changed or added, and then those that it has removed from the end.</summary>
        public List<int> Changed { get; } = new();
    }

    internal sealed class ListCodec<T> : ObjectCodec<TrackedList<T>>
    {
        private readonly Codec<T> items;
        private readonly int? length;

        public ListCodec(Codec<T> items, int? length) => (this.items, this.length) = (items, length);

        public override void Write(ValueWriter writer, TrackedList<T> value)
        {
            int count = Given(value).Count;
            if (length == null) writer.Varint((ulong)count);
            else if (count != length) throw new ArgumentException($"an array of {length} items has {count}", nameof(value));
            foreach (T item in value) items.Write(writer, item);
        }

        protected override TrackedList<T> Create() => new();

        protected override bool ReadMembers(ValueReader reader, TrackedList<T> list)
        {
            int count = length ?? reader.Count();
            list.Changed.Clear();
            for (int slot = 0; slot < count; slot++)
            {
                bool isAdded = slot == list.Count;
                if (isAdded) list.Add(default!);
                T item = list[slot];
                if (!(isAdded ? reader.ReadNew(items, ref item) : items.Read(reader, ref item))) continue;
                list[slot] = item;
                list.Changed.Add(slot);
            }
            for (int slot = count; slot < list.Count; slot++)
            {
                items.Release(reader, list[slot]);
                if (!reader.IsNew) list.Changed.Add(slot);
            }
            list.RemoveRange(count, list.Count - count);
            return list.Changed.Count > 0;
        }
    }
}
