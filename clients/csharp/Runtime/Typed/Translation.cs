#nullable enable

using System;
using System.IO;
using Gamegrid.Wire;

namespace Gamegrid.Typed
{
    /// <summary>Runs <c>Welcome.translation</c>, which drops the fields that a later release of the game has added.</summary>
    internal sealed class Translation
    {
        private const uint Fixed = 0, Varint = 1, Counted = 2, Repeat = 3, Times = 4, Sequence = 5, Choice = 6, Drop = 7, Insert = 8;

        private readonly uint[] roots;
        private readonly uint[][] operations;

        public Translation(ReadOnlySpan<byte> bytes)
        {
            var reader = new Reader(bytes);
            roots = Numbers(ref reader);
            operations = new uint[reader.Varint()][];
            for (int index = 0; index < operations.Length; index++) operations[index] = Numbers(ref reader);
        }

        /// <summary><paramref name="entry"/> is an index into the client's schema.</summary>
        public void Apply(int entry, ReadOnlySpan<byte> bytes, ValueWriter into)
        {
            var reader = new Reader(bytes);
            Run(roots[entry], ref reader, into);
            if (!reader.IsDone) throw new InvalidDataException("more bytes follow the value");
        }

        private static uint[] Numbers(ref Reader reader)
        {
            var numbers = new uint[reader.Varint()];
            for (int index = 0; index < numbers.Length; index++) numbers[index] = reader.Varint();
            return numbers;
        }

        private static ulong CopyVarint(ref Reader reader, ValueWriter? into)
        {
            ulong number = reader.LongVarint();
            into?.Varint(number);
            return number;
        }

        /// <summary>With nothing to write <paramref name="into"/>, it only reads.</summary>
        private void Run(uint index, ref Reader reader, ValueWriter? into)
        {
            uint code = operations[index][0];
            ReadOnlySpan<uint> operands = operations[index].AsSpan(1);
            switch (code)
            {
                case Fixed or Counted:
                    ReadOnlySpan<byte> bytes = reader.Bytes(code == Fixed ? operands[0] : CopyVarint(ref reader, into));
                    into?.Bytes(bytes);
                    break;
                case Varint:
                    CopyVarint(ref reader, into);
                    break;
                case Repeat or Times:
                    ulong count = code == Times ? operands[0] : CopyVarint(ref reader, into);
                    for (; count > 0; count--) Run(operands[^1], ref reader, into);
                    break;
                case Sequence:
                    foreach (uint step in operands) Run(step, ref reader, into);
                    break;
                case Choice when reader.Varint() is var variant && variant < operands.Length:
                    Run(operands[(int)variant], ref reader, into);
                    break;
                case Drop:
                    Run(operands[0], ref reader, null);
                    break;
                case Insert:
                    foreach (uint each in operands) into?.Byte((byte)each);
                    break;
                default:
                    throw new InvalidDataException("the bytes do not fit the translation");
            }
        }
    }
}
