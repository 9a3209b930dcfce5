#nullable enable

using System;
using Gamegrid.Wire;

namespace Gamegrid.Typed
{
    /// <summary>The bytes that a <see cref="Codec{T}"/> writes.</summary>
    public sealed class ValueWriter
    {
        private const int MaxVarintBytes = 10;

        private readonly ByteBuffer buffer = new();

        internal ValueWriter()
        {
        }

        internal ReadOnlySpan<byte> Written => buffer.Span;

        internal void Clear() => buffer.Clear();

        internal Span<byte> Extend(int length) => buffer.Extend(length);

        internal void Bytes(ReadOnlySpan<byte> bytes) => buffer.Append(bytes);

        internal void Byte(byte value) => Extend(1)[0] = value;

        internal void Varint(ulong value)
        {
            Span<byte> bytes = stackalloc byte[MaxVarintBytes];
            buffer.Append(bytes.Slice(0, Writer.WriteVarint(value, bytes)));
        }

        internal void SignedVarint(long value) => Varint((ulong)(value << 1 ^ value >> 63));
    }
}
