#nullable enable

using System;
using System.Buffers.Binary;
using System.Text;

namespace Gamegrid.Wire
{
    /// <summary>Writes protobuf messages, one after another, in one buffer.</summary>
    internal sealed class Writer
    {
        private const int MaxVarintBytes = 10;

        private readonly ByteBuffer buffer = new();

        public ReadOnlySpan<byte> Written => buffer.Span;

        public void Clear() => buffer.Clear();

        /// <summary>Leaves out a 0, as protobuf does.</summary>
        public void Number(int field, long value)
        {
            if (value == 0) return;
            Tag(field, Reader.Number);
            Varint((ulong)value);
        }

        public void Fixed64(int field, ulong value)
        {
            Tag(field, Reader.Fixed64);
            BinaryPrimitives.WriteUInt64LittleEndian(buffer.Extend(8), value);
        }

        /// <summary>Leaves out no bytes, as protobuf does.</summary>
        public void Bytes(int field, ReadOnlySpan<byte> bytes)
        {
            if (bytes.IsEmpty) return;
            int start = Begin(field);
            buffer.Append(bytes);
            End(start);
        }

        /// <summary>Writes an empty text too, as a member of a oneof must be.</summary>
        public void Text(int field, string text)
        {
            int start = Begin(field);
            Encoding.UTF8.GetBytes(text, buffer.Extend(Encoding.UTF8.GetByteCount(text)));
            End(start);
        }

        /// <summary>Starts a field that is a message. Give the result to <see cref="End"/>.</summary>
        public int Begin(int field)
        {
            Tag(field, Reader.Sized);
            return buffer.Length;
        }

        /// <summary>Puts the length of the message before it.</summary>
        public void End(int start)
        {
            Span<byte> prefix = stackalloc byte[MaxVarintBytes];
            buffer.Splice(start, 0, prefix.Slice(0, WriteVarint((ulong)(buffer.Length - start), prefix)));
        }

        /// <summary>Returns how many bytes it took.</summary>
        public static int WriteVarint(ulong value, Span<byte> into)
        {
            int width = 0;
            for (; value >= 0x80; value >>= 7) into[width++] = (byte)(value & 0x7f | 0x80);
            into[width] = (byte)value;
            return width + 1;
        }

        private void Tag(int field, int type) => Varint((uint)(field << 3 | type));

        private void Varint(ulong value)
        {
            Span<byte> bytes = stackalloc byte[MaxVarintBytes];
            buffer.Append(bytes.Slice(0, WriteVarint(value, bytes)));
        }
    }
}
