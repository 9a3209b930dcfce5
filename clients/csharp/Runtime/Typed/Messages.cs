#nullable enable

using System;

namespace Gamegrid.Typed
{
    /// <summary>A typed input.</summary>
    public sealed class InputType<T>
    {
        private readonly ValueWriter writer = new();
        private readonly TypedClient client;
        private readonly Codec<T> codec;
        private readonly byte number;

        /// <summary>For generated code.</summary>
        public InputType(TypedClient client, byte number, Codec<T> codec) =>
            (this.client, this.number, this.codec) = (client, number, codec);

        /// <summary>As <see cref="Client.Send"/>. The value is copied, so one object can serve for many inputs.</summary>
        /// <exception cref="ArgumentException">The game's type cannot hold the value, or it is too large.</exception>
        public SentInput? Send(T value, SendOptions how = default) => client.Client.Send(Encode(value), how);

        /// <summary>The payload, for <see cref="Prediction{TInput}.Send"/>. It lasts until the next call.</summary>
        public ReadOnlySpan<byte> Encode(T value)
        {
            writer.Clear();
            writer.Byte(number);
            codec.Write(writer, value);
            return writer.Written;
        }
    }

    /// <summary>A typed emit.</summary>
    public sealed class EmitType<T>
    {
        private readonly Listeners<Action<T, Position>> received = new();
        private T latest = default!;

        /// <summary>For generated code.</summary>
        public EmitType(TypedClient client, int entry, byte number, Codec<T> codec) =>
            client.Client.Emitted += (payload, position) =>
            {
                if (received.All.Length == 0 || payload.IsEmpty || payload[0] != number) return;
                if (client.Read(entry, codec, payload.Slice(1), true, ref latest) != null)
                    client.Client.Raise(received, latest, position);
            };

        /// <summary>The game has shown one. The next is read over this value, so copy what you keep.</summary>
        public event Action<T, Position> Received { add => received.Add(value); remove => received.Remove(value); }
    }

    /// <summary>A typed topic.</summary>
    public sealed class TopicType<T>
    {
        private readonly Listeners<Action<T, string>> received = new();

        /// <summary>For generated code.</summary>
        public TopicType(TypedClient client, int entry, string name, Codec<T> codec)
        {
            string prefix = name + "/";
            client.Client.Published += (topic, payload) =>
            {
                if (topic != name && !topic.StartsWith(prefix, StringComparison.Ordinal)) return;
                T value = default!;
                if (client.Read(entry, codec, payload, true, ref value) != null)
                    client.Client.Raise(received, value, topic == name ? "" : topic.Substring(prefix.Length));
            };
        }

        /// <summary>A publication has come, with what follows the <c>/</c> in its topic. The value is yours to keep.</summary>
        public event Action<T, string> Received { add => received.Add(value); remove => received.Remove(value); }
    }
}
