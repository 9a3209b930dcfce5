#nullable enable

using System.Collections.Generic;
using System.IO;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>Decodes <c>Update.nudges</c>. The format is in docs/protocol.md, under "Nudges".</summary>
    internal static class Nudges
    {
        private const int Skip = 0x80, Long = 0xc0, Place = 0xe0, Wide = 0x10;

        public static void Apply(Reader reader, long tick, Dictionary<uint, Entity> handles, List<Event> events)
        {
            uint handle = 0;
            (byte Part, uint Offset) place = default;
            while (!reader.IsDone)
            {
                int code = reader.Byte();
                if (code >= Place)
                {
                    place = ((byte)(code - Place), reader.Varint());
                    continue;
                }
                if (code is >= Skip and < Long)
                {
                    handle += (uint)(code - Skip + 1);
                    continue;
                }
                if (!handles.TryGetValue(handle++, out Entity? entity))
                    throw new InvalidDataException($"a nudge has the free handle {handle - 1}");
                Position offset = ReadOffset(code, ref reader);
                if (offset != default) entity.Track = entity.Track.Nudged(tick, offset);
                var (removed, added) = code < Skip ? (code >> 6, code >> 6) : (code >> 2 & 3, code & 3);
                if (removed + added > 0)
                    Patches.Splice(entity, place.Part, place.Offset, removed, reader.Bytes((ulong)added));
                events.Add(new Event(EventKind.Updated, entity));
            }
        }

        private static Position ReadOffset(int code, ref Reader reader)
        {
            if (code < Skip) return new Position(Signed(code >> 3, 3), Signed(code, 3));
            if ((code & Wide) != 0) return new Position(reader.SignedVarint(), reader.SignedVarint(), reader.SignedVarint());
            int halves = reader.Byte();
            return new Position(Signed(halves >> 4, 4), Signed(halves, 4));
        }

        /// <summary>The lowest bits of a number, in two's complement.</summary>
        private static int Signed(int value, int bits) => value << (32 - bits) >> (32 - bits);
    }
}
