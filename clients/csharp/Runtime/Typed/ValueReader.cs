#nullable enable

using System;
using System.Collections.Generic;
using System.IO;
using System.Text;
using Gamegrid.Wire;

namespace Gamegrid.Typed
{
    /// <summary>The bytes that a <see cref="Codec{T}"/> reads, and the objects that it can use again.</summary>
    public sealed class ValueReader
    {
        /// <summary>Of each type.</summary>
        private const int MaxSpares = 256;

        private readonly ValueWriter source = new();
        private readonly Dictionary<object, Stack<object>> spares = new();
        private char[] chars = Array.Empty<char>();
        private int offset;

        internal ValueReader()
        {
        }

        /// <summary>What is being read was not there before, so all of it counts as changed.</summary>
        internal bool IsNew { get; set; }

        /// <summary>Reads a whole value over <paramref name="value"/>, and returns whether that has changed.</summary>
        /// <exception cref="InvalidDataException">The bytes are no such value.</exception>
        internal bool Read<T>(Codec<T> codec, ReadOnlySpan<byte> bytes, Translation? translation, int entry, bool isNew, ref T value)
        {
            source.Clear();
            if (translation == null) source.Bytes(bytes);
            else translation.Apply(entry, bytes, source);
            (offset, IsNew) = (0, isNew);
            bool changed = codec.Read(this, ref value);
            if (offset != source.Written.Length) throw new InvalidDataException("more bytes follow the value");
            return changed;
        }

        /// <summary>Reads a value where there was none.</summary>
        internal bool ReadNew<T>(Codec<T> codec, ref T value)
        {
            bool wasNew = IsNew;
            IsNew = true;
            codec.Read(this, ref value);
            IsNew = wasNew;
            return true;
        }

        internal ReadOnlySpan<byte> Bytes(int length)
        {
            ReadOnlySpan<byte> bytes = new Reader(source.Written, offset).Bytes((ulong)length);
            offset += length;
            return bytes;
        }

        internal byte Byte() => Bytes(1)[0];

        internal ulong Varint()
        {
            var reader = new Reader(source.Written, offset);
            ulong value = reader.LongVarint();
            offset = reader.Offset;
            return value;
        }

        internal long SignedVarint()
        {
            ulong value = Varint();
            return (long)(value >> 1) ^ -(long)(value & 1);
        }

        /// <summary>Of the items or bytes that follow. It never exceeds the bytes that are left.</summary>
        internal int Count()
        {
            ulong count = Varint();
            return count <= (ulong)(source.Written.Length - offset) ? (int)count : throw new InvalidDataException("the bytes end too early");
        }

        /// <summary>The index of one of so many variants.</summary>
        internal int Index(int count)
        {
            ulong index = Varint();
            return index < (ulong)count ? (int)index : throw new InvalidDataException("an enum has no such variant");
        }

        /// <summary>It lasts until the next text is read.</summary>
        internal ReadOnlySpan<char> Text()
        {
            ReadOnlySpan<byte> bytes = Bytes(Count());
            if (chars.Length < bytes.Length) chars = new char[2 * bytes.Length];
            return chars.AsSpan(0, Encoding.UTF8.GetChars(bytes, chars));
        }

        internal object? TakeSpare(object codec) =>
            spares.TryGetValue(codec, out Stack<object>? stack) && stack.Count > 0 ? stack.Pop() : null;

        internal void KeepSpare(object codec, object spare)
        {
            if (!spares.TryGetValue(codec, out Stack<object>? stack)) spares[codec] = stack = new Stack<object>();
            if (stack.Count < MaxSpares) stack.Push(spare);
        }
    }
}
