#nullable enable

using System;
using System.Buffers.Binary;
using System.Globalization;

namespace Gamegrid
{
    /// <summary>The name of an entity. It is the same for every client, and prints as the server prints it.</summary>
    public readonly struct EntityId : IEquatable<EntityId>
    {
        /// <summary>How many bytes an id has.</summary>
        public const int Size = 16;

        /// <summary>The id with these halves.</summary>
        public EntityId(ulong high, ulong low) => (High, Low) = (high, low);

        /// <summary>The id with these 16 bytes.</summary>
        public EntityId(ReadOnlySpan<byte> bytes)
        {
            if (bytes.Length != Size)
                throw new ArgumentException($"an id has {Size} bytes, and not {bytes.Length}", nameof(bytes));
            High = BinaryPrimitives.ReadUInt64BigEndian(bytes);
            Low = BinaryPrimitives.ReadUInt64BigEndian(bytes.Slice(8));
        }

        /// <summary>Its first 8 bytes, the most significant first.</summary>
        public ulong High { get; }

        /// <summary>Its last 8 bytes.</summary>
        public ulong Low { get; }

        /// <summary>Whether they are equal.</summary>
        public static bool operator ==(EntityId left, EntityId right) => left.Equals(right);

        /// <summary>Whether they differ.</summary>
        public static bool operator !=(EntityId left, EntityId right) => !left.Equals(right);

        /// <summary>Writes its 16 bytes.</summary>
        public void CopyTo(Span<byte> bytes)
        {
            BinaryPrimitives.WriteUInt64BigEndian(bytes, High);
            BinaryPrimitives.WriteUInt64BigEndian(bytes.Slice(8), Low);
        }

        /// <inheritdoc/>
        public bool Equals(EntityId other) => High == other.High && Low == other.Low;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is EntityId other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => HashCode.Combine(High, Low);

        /// <summary>32 hexadecimal digits.</summary>
        public override string ToString() =>
            High.ToString("x16", CultureInfo.InvariantCulture) + Low.ToString("x16", CultureInfo.InvariantCulture);
    }
}
