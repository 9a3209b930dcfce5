#nullable enable

using System;
using System.IO;

namespace Gamegrid.Wire
{
    /// <summary>Bytes that keep their array, so that new ones of a like size cost no allocation.</summary>
    internal sealed class ByteBuffer
    {
        private byte[] array = Array.Empty<byte>();

        public int Length { get; private set; }

        public Span<byte> Span => array.AsSpan(0, Length);

        public void Clear() => Length = 0;

        public void Set(ReadOnlySpan<byte> bytes)
        {
            Clear();
            Append(bytes);
        }

        public void Append(ReadOnlySpan<byte> bytes) => bytes.CopyTo(Extend(bytes.Length));

        /// <summary>Replaces <paramref name="removed"/> bytes by <paramref name="added"/>.</summary>
        public void Splice(int at, int removed, ReadOnlySpan<byte> added)
        {
            Reserve(added.Length - removed);
            Array.Copy(array, at + removed, array, at + added.Length, Length - at - removed);
            Length += added.Length - removed;
            added.CopyTo(array.AsSpan(at));
        }

        /// <summary>Adds bytes at the end, for the caller to fill.</summary>
        public Span<byte> Extend(int count)
        {
            Reserve(count);
            Length += count;
            return Span.Slice(Length - count);
        }

        /// <summary>Appends so many bytes of a stream. On Mono, a stream's methods for spans allocate.</summary>
        public void ReadFrom(Stream stream, int count)
        {
            Reserve(count);
            for (int end = Length + count, read; Length < end; Length += read)
            {
                read = stream.Read(array, Length, end - Length);
                if (read == 0) throw new IOException("it was closed");
            }
        }

        public void WriteTo(Stream stream, int start, int count) => stream.Write(array, start, count);

        private void Reserve(int count)
        {
            int needed = Length + count;
            if (needed > array.Length) Array.Resize(ref array, 16 + needed + needed / 2);
        }
    }
}
