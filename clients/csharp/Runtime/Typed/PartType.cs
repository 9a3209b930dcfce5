#nullable enable

using System;
using System.Diagnostics.CodeAnalysis;

namespace Gamegrid.Typed
{
    /// <summary>
    /// A typed part of entities. Its values are read in place, and the objects in them are used again, so copy what you
    /// keep past the next poll, and change nothing in them.
    /// </summary>
    public sealed class PartType<T>
    {
        private readonly Listeners<Action<Entity, T>> changed = new();
        private readonly Listeners<Action<Entity>> removed = new();
        private readonly TypedClient client;
        private readonly Codec<T> codec;
        private readonly int entry, slot;
        private readonly byte number;

        /// <summary>For generated code.</summary>
        public PartType(TypedClient client, int entry, byte number, Codec<T> codec)
        {
            (this.client, this.entry, this.number, this.codec, slot) = (client, entry, number, codec, client.Announcers.Count);
            client.Announcers.Add(Announce);
        }

        /// <summary>
        /// An entity has come into view with the part, or the part has changed. The value's <c>Changed</c> members say how.
        /// </summary>
        public event Action<Entity, T> Changed { add => changed.Add(value); remove => changed.Remove(value); }

        /// <summary>An entity that stays in view no longer has the part.</summary>
        public event Action<Entity> Removed { add => removed.Add(value); remove => removed.Remove(value); }

        /// <summary>Its latest value, if the entity has it.</summary>
        public bool TryGet(Entity? entity, [MaybeNullWhen(false)] out T value)
        {
            Decoded? known = entity == null ? null : Refresh(entity);
            value = known == null ? default! : known.Value;
            return known is { IsPresent: true };
        }

        /// <summary>Its latest value, or null or 0 if the entity lacks it.</summary>
        public T? Of(Entity? entity) => TryGet(entity, out T? value) ? value : default;

        private Decoded? Refresh(Entity entity)
        {
            long version = entity.PartVersion(number);
            if (version == 0) return null;
            var all = (object?[])(entity.Typed ??= new object?[client.Announcers.Count]);
            var known = (Decoded)(all[slot] ??= new Decoded());
            if (known.Version == version) return known;
            bool? hasChanged = entity.HasPart(number)
                ? client.Read(entry, codec, entity.Part(number), !known.IsPresent, ref known.Value)
                : null;
            known.IsNews = hasChanged ?? known.IsPresent;
            (known.Version, known.IsPresent) = (version, hasChanged != null);
            return known;
        }

        private void Announce(Entity entity)
        {
            if (Refresh(entity) is not { IsNews: true } known) return;
            known.IsNews = false;
            if (known.IsPresent) client.Client.Raise(changed, entity, known.Value);
            else client.Client.Raise(removed, entity);
        }

        /// <summary>What is known of this part of one entity.</summary>
        private sealed class Decoded
        {
            public T Value = default!;
            public long Version;
            public bool IsPresent, IsNews;
        }
    }
}
