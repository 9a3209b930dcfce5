#nullable enable

using System;
using System.IO;
using System.Text;

namespace Gamegrid.Wire
{
    /// <summary>
    /// Reads protobuf fields, and the bytes and varints that entity records are made of. It throws
    /// <see cref="InvalidDataException"/> on what is cut short or too wide.
    /// </summary>
    internal ref struct Reader
    {
        /// <summary>The low bits of a field's tag, whose others are its number.</summary>
        public const int Number = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5;

        private readonly ReadOnlySpan<byte> bytes;

        public Reader(ReadOnlySpan<byte> bytes, int offset = 0)
        {
            this.bytes = bytes;
            Offset = offset;
        }

        /// <summary>Counts from the start of the outermost message.</summary>
        public int Offset { get; private set; }

        public bool IsDone => Offset == bytes.Length;

        public ReadOnlySpan<byte> Rest => bytes.Slice(Offset);

        /// <summary>Where <see cref="Rest"/> lies in the outermost message.</summary>
        public Range Range => Offset..bytes.Length;

        public byte Byte() => Bytes(1)[0];

        public ReadOnlySpan<byte> Bytes(ulong length)
        {
            if (length > (ulong)(bytes.Length - Offset))
                throw new InvalidDataException("the bytes end too early");
            Offset += (int)length;
            return bytes.Slice(Offset - (int)length, (int)length);
        }

        public uint Varint() => (uint)Varint(32);

        public ulong LongVarint() => Varint(64);

        public int SignedVarint()
        {
            uint value = Varint();
            return (int)(value >> 1) ^ -(int)(value & 1);
        }

        /// <summary>A tick, a count or a time. One of 64 bits is read as the largest of 63.</summary>
        public long Count() => (long)Math.Min(LongVarint(), long.MaxValue);

        /// <summary>A field that is a message or bytes.</summary>
        public Reader Field()
        {
            int length = Bytes(LongVarint()).Length;
            return new Reader(bytes.Slice(0, Offset), Offset - length);
        }

        public string Text() => Encoding.UTF8.GetString(Field().Rest);

        /// <summary>Passes over a field that this version does not know.</summary>
        public void Skip(uint tag)
        {
            switch (tag & 7)
            {
                case Number: LongVarint(); break;
                case Fixed64: Bytes(8); break;
                case Sized: Field(); break;
                case Fixed32: Bytes(4); break;
                default: throw new InvalidDataException($"a field has the tag {tag}");
            }
        }

        private ulong Varint(int bits)
        {
            ulong value = 0;
            for (int shift = 0; shift < bits; shift += 7)
            {
                byte next = Byte();
                if (bits - shift < 7 && next >> (bits - shift) != 0) break;
                value |= (ulong)(next & 0x7f) << shift;
                if (next < 0x80) return value;
            }
            throw new InvalidDataException($"a varint has more than {bits} bits");
        }
    }
}
