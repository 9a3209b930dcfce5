#nullable enable

using System;
using System.IO;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>Makes a part's new bytes from its old ones. Both ways throw on what does not fit them.</summary>
    internal static class Patches
    {
        private const int MaxPartBytes = 1 << 20;

        /// <summary>The format is in docs/protocol.md, under "Patches".</summary>
        public static void Apply(Entity entity, byte number, Reader patch, ByteBuffer scratch)
        {
            ReadOnlySpan<byte> old = entity.Part(number);
            long cursor = 0;
            Check(entity.HasPart(number));
            for (scratch.Clear(); !patch.IsDone;)
            {
                uint keep = patch.Varint();
                Check(cursor + keep <= old.Length);
                scratch.Append(old.Slice((int)cursor, (int)keep));
                scratch.Append(patch.Bytes(patch.Varint()));
                cursor += keep + patch.SignedVarint();
                Check(cursor >= 0 && cursor <= old.Length && scratch.Length <= MaxPartBytes);
            }
            scratch.Append(old.Slice((int)cursor));
            Check(scratch.Length <= MaxPartBytes);
            entity.ChangePart(number).Set(scratch.Span);
        }

        public static void Splice(Entity entity, byte number, long at, int removed, ReadOnlySpan<byte> added)
        {
            int length = entity.Part(number).Length;
            Check(entity.HasPart(number) && at + removed <= length && length - removed + added.Length <= MaxPartBytes);
            entity.ChangePart(number).Splice((int)at, removed, added);
        }

        private static void Check(bool fits)
        {
            if (!fits) throw new InvalidDataException("a change does not fit its part");
        }
    }
}
