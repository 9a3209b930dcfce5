#nullable enable

using System;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>The encoding of the server's <c>View::numbers</c>: signed 32-bit numbers as zigzag varints.</summary>
    public static class Numbers
    {
        /// <summary>The most bytes that one number takes.</summary>
        public const int MaxBytesEach = 5;

        /// <summary>Reads as many numbers as there are and as fit, and returns how many.</summary>
        /// <exception cref="System.IO.InvalidDataException">The bytes are something else.</exception>
        public static int Decode(ReadOnlySpan<byte> bytes, Span<int> into)
        {
            int count = 0;
            for (var reader = new Reader(bytes); !reader.IsDone && count < into.Length; count++)
                into[count] = reader.SignedVarint();
            return count;
        }

        /// <summary>Writes the numbers, and returns how many bytes they took.</summary>
        public static int Encode(ReadOnlySpan<int> numbers, Span<byte> into)
        {
            int length = 0;
            foreach (int number in numbers)
                length += Writer.WriteVarint(unchecked((uint)(number << 1 ^ number >> 31)), into.Slice(length));
            return length;
        }
    }
}
