#nullable enable

using System;

namespace Gamegrid.Wire
{
    /// <summary>Bytes that keep their array, so that new ones of a like size cost no allocation.</summary>
    internal sealed class ByteBuffer
    {
        private byte[] array = Array.Empty<byte>();

        public int Length { get; private set; }

        public Span<byte> Span => array.AsSpan(0, Length);

        public ReadOnlyMemory<byte> Memory => array.AsMemory(0, Length);

        public void Clear() => Length = 0;

        public void Set(ReadOnlySpan<byte> bytes)
        {
            Clear();
            Append(bytes);
        }

        public void Append(ReadOnlySpan<byte> bytes) => bytes.CopyTo(Extend(bytes.Length));

        /// <summary>Adds bytes at the end, for the caller to fill.</summary>
        public Span<byte> Extend(int count)
        {
            Reserve(count);
            Length += count;
            return Span.Slice(Length - count);
        }

        /// <summary>The room after the end, which has at least <paramref name="count"/> bytes.</summary>
        public Memory<byte> Reserve(int count)
        {
            int needed = Length + count;
            if (needed > array.Length) Array.Resize(ref array, 16 + needed + needed / 2);
            return array.AsMemory(Length);
        }
    }
}
