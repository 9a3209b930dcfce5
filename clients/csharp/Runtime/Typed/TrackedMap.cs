#nullable enable

using System.Collections.Generic;

namespace Gamegrid.Typed
{
    /// <summary>A dictionary that knows which of its entries have changed.</summary>
    public sealed class TrackedMap<TKey, TValue> : Dictionary<TKey, TValue>
        where TKey : notnull
    {
        /// <summary>The keys that the last read has changed or added, and then those that it has removed.</summary>
        public List<TKey> Changed { get; } = new();

        /// <summary>The keys as they last came. A text that comes in the same place again is not made anew.</summary>
        internal List<TKey> Order { get; set; } = new();

        internal List<TKey> EarlierOrder { get; set; } = new();

        /// <summary>Made when a key is first removed.</summary>
        internal HashSet<TKey>? Kept { get; set; }
    }

    internal sealed class MapCodec<TKey, TValue> : ObjectCodec<TrackedMap<TKey, TValue>>
        where TKey : notnull
    {
        private readonly Codec<TKey> keys;
        private readonly Codec<TValue> values;

        public MapCodec(Codec<TKey> keys, Codec<TValue> values) => (this.keys, this.values) = (keys, values);

        public override void Write(ValueWriter writer, TrackedMap<TKey, TValue> value)
        {
            writer.Varint((ulong)Given(value).Count);
            foreach (KeyValuePair<TKey, TValue> entry in value)
            {
                keys.Write(writer, entry.Key);
                values.Write(writer, entry.Value);
            }
        }

        protected override TrackedMap<TKey, TValue> Create() => new();

        protected override bool ReadMembers(ValueReader reader, TrackedMap<TKey, TValue> map)
        {
            int count = reader.Count();
            (map.Order, map.EarlierOrder) = (map.EarlierOrder, map.Order);
            map.Order.Clear();
            map.Changed.Clear();
            for (int index = 0; index < count; index++)
            {
                TKey key = index < map.EarlierOrder.Count ? map.EarlierOrder[index] : default!;
                keys.Read(reader, ref key);
                map.Order.Add(key);
                bool isKnown = map.TryGetValue(key, out TValue item);
                if (!(isKnown ? values.Read(reader, ref item) : reader.ReadNew(values, ref item))) continue;
                map[key] = item;
                map.Changed.Add(key);
            }
            if (map.Count > count) RemoveOthers(reader, map);
            // The two lists swap, so the next read would otherwise grow this one.
            if (map.EarlierOrder.Capacity < count) map.EarlierOrder.Capacity = map.Order.Capacity;
            return map.Changed.Count > 0;
        }

        private void RemoveOthers(ValueReader reader, TrackedMap<TKey, TValue> map)
        {
            HashSet<TKey> kept = map.Kept ??= new HashSet<TKey>();
            kept.Clear();
            foreach (TKey key in map.Order) kept.Add(key);
            foreach (TKey key in map.EarlierOrder)
            {
                if (kept.Contains(key) || !map.Remove(key, out TValue item)) continue;
                values.Release(reader, item);
                if (!reader.IsNew) map.Changed.Add(key);
            }
        }
    }
}
