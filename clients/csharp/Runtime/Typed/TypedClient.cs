#nullable enable

using System;
using System.Collections.Generic;
using System.IO;

namespace Gamegrid.Typed
{
    /// <summary>What a game's generated <c>GameClient</c> is made of.</summary>
    public abstract class TypedClient : IDisposable
    {
        private readonly ValueReader reader = new();
        private byte[]? program;
        private Translation? translation;

        /// <summary><paramref name="schema"/> is in base 64.</summary>
        protected TypedClient(ClientOptions options, string schema)
        {
            (options ?? throw new ArgumentNullException(nameof(options))).Schema = Convert.FromBase64String(schema);
            Client = new Client(options);
            // Bytes cannot wait to be read, as the next connection may bring another translation.
            Client.Entered += Announce;
            Client.Updated += Announce;
        }

        /// <summary>The connection, its view and its other events.</summary>
        public Client Client { get; }

        /// <summary>For each typed part, what reads it anew and raises its events.</summary>
        internal List<Action<Entity>> Announcers { get; } = new();

        /// <summary>As <see cref="Client.Poll"/>. Call it in every frame.</summary>
        public void Poll() => Client.Poll();

        /// <summary>As <see cref="Client.Dispose"/>.</summary>
        public void Dispose()
        {
            Client.Dispose();
            GC.SuppressFinalize(this);
        }

        /// <summary>
        /// Returns whether the value has changed, or null for bytes that are no <typeparamref name="T"/>, such as an
        /// operator's text on a typed topic. <paramref name="entry"/> is the index in the schema.
        /// </summary>
        internal bool? Read<T>(int entry, Codec<T> codec, ReadOnlySpan<byte> bytes, bool isNew, ref T value)
        {
            try
            {
                if (Client.Welcome?.Translation is { } latest && latest != program)
                    (translation, program) = (latest.Length > 0 ? new Translation(latest) : null, latest);
                return reader.Read(codec, bytes, translation, entry, isNew, ref value);
            }
            catch (InvalidDataException)
            {
                value = default!;
                return null;
            }
        }

        private void Announce(Entity entity)
        {
            foreach (Action<Entity> announce in Announcers) announce(entity);
        }
    }
}
