using System;
using System.Collections.Generic;
using System.Linq;
using Gamegrid.Wire;

namespace Gamegrid.Tests
{
    /// <summary>Builds what a gateway sends. Two messages that are joined are one, with the fields of both.</summary>
    internal static class Messages
    {
        /// <summary>The entity that <c>Enter(1, …)</c> makes is the player's own.</summary>
        public static readonly byte[] Welcome = Notice(1, Join(
            Field(2, Id(1)), Field(4, 7), Field(5, Number(5, 20)),
            Field(6, Join(Number(1, 10), Number(2, 16_384), Number(3, 1024), Number(4, 240), Number(5, 256)))));

        public static byte[] Update(long tick, byte[]? records = null, long inputs = 0, bool complete = false, byte[]? rest = null) =>
            Field(1, Join(
                Number(1, tick), Field(2, records ?? Join()), Number(3, inputs), Number(4, inputs), Number(7, complete ? 1 : 0),
                rest ?? Join()));

        public static byte[] Close(CloseReason reason, bool retry = false, byte[]? rest = null) =>
            Notice(4, Join(Number(1, (long)reason), Number(3, retry ? 1 : 0), rest ?? Join()));

        public static byte[] Notice(int kind, byte[] fields) => Field(2, Field(kind, fields));

        /// <summary>Entity number <paramref name="n"/> enters on that handle, moving along x.</summary>
        public static byte[] Enter(byte n, int x, int speed = 0) => Join(new byte[] { n, 0x05 }, Id(n), Signed(x, 0, 64 * speed, 0));

        public static byte[] Correct(byte n, int dx, int speedChange = 0, bool jump = false) =>
            Join(new byte[] { n, (byte)(jump ? 0x44 : 0x04) }, Signed(dx, 0, 64 * speedChange, 0));

        public static byte[] Id(byte n) => Enumerable.Repeat(n, EntityId.Size).ToArray();

        public static byte[] Join(params byte[][] pieces) => pieces.SelectMany(piece => piece).ToArray();

        public static byte[] Field(int field, params byte[] bytes) =>
            Join(Varint(field << 3 | Reader.Sized), Varint(bytes.Length), bytes);

        public static byte[] Number(int field, long value) => value == 0 ? Join() : Join(Varint(field << 3), Varint(value));

        /// <summary>The values of a repeated field.</summary>
        public static List<byte[]> Each(byte[] message, int field)
        {
            var values = new List<byte[]>();
            for (var rest = new Reader(message); Fields.TryFind(rest, field, Reader.Sized, out rest);)
                values.Add(rest.Field().Rest.ToArray());
            return values;
        }

        public static byte[] BytesOf(byte[] message, params int[] path) =>
            path.Aggregate(message, (outer, field) => Each(outer, field).FirstOrDefault() ?? Join());

        public static long NumberOf(byte[] message, int field) => Fields.Number(new Reader(message), field);

        public static string Hex(ReadOnlySpan<byte> bytes) => Convert.ToHexString(bytes).ToLowerInvariant();

        private static byte[] Varint(long value)
        {
            var bytes = new byte[10];
            return bytes[..Writer.WriteVarint((ulong)value, bytes)];
        }

        private static byte[] Signed(params int[] numbers)
        {
            var bytes = new byte[numbers.Length * Numbers.MaxBytesEach];
            return bytes[..Numbers.Encode(numbers, bytes)];
        }
    }
}
