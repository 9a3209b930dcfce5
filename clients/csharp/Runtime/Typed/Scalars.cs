#nullable enable

using System;
using System.Collections.Generic;
using System.Text;

namespace Gamegrid.Typed
{
    internal sealed class ScalarCodec<T> : Codec<T>
        where T : struct
    {
        private readonly Func<ValueReader, T> read;
        private readonly Action<ValueWriter, T> write;
        private readonly Func<T, T, bool> isSame;

        public ScalarCodec(Func<ValueReader, T> read, Action<ValueWriter, T> write, Func<T, T, bool>? isSame = null) =>
            (this.read, this.write, this.isSame) = (read, write, isSame ?? EqualityComparer<T>.Default.Equals);

        public override bool Read(ValueReader reader, ref T value)
        {
            T previous = value;
            value = read(reader);
            return reader.IsNew || !isSame(previous, value);
        }

        public override void Write(ValueWriter writer, T value) => write(writer, value);
    }

    internal sealed class TextCodec : Codec<string>
    {
        public override bool Read(ValueReader reader, ref string value)
        {
            ReadOnlySpan<char> text = reader.Text();
            if (value != null && text.SequenceEqual(value.AsSpan())) return reader.IsNew;
            value = text.ToString();
            return true;
        }

        public override void Write(ValueWriter writer, string value)
        {
            int length = Encoding.UTF8.GetByteCount(Given(value));
            writer.Varint((ulong)length);
            Encoding.UTF8.GetBytes(value, writer.Extend(length));
        }
    }

    internal sealed class BytesCodec : Codec<byte[]>
    {
        public override bool Read(ValueReader reader, ref byte[] value)
        {
            ReadOnlySpan<byte> bytes = reader.Bytes(reader.Count());
            if (value != null && bytes.SequenceEqual(value)) return reader.IsNew;
            if (value?.Length == bytes.Length) bytes.CopyTo(value);
            else value = bytes.ToArray();
            return true;
        }

        public override void Write(ValueWriter writer, byte[] value)
        {
            writer.Varint((ulong)Given(value).Length);
            writer.Bytes(value);
        }
    }
}
