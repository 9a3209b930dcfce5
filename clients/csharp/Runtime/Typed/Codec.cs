#nullable enable

using System;
using System.Buffers.Binary;

namespace Gamegrid.Typed
{
    /// <summary>Reads and writes the values of one type, for generated code. The encoding is in docs/protocol.md.</summary>
    public abstract class Codec<T>
    {
        private protected Codec()
        {
        }

        /// <summary>Reads over the previous value, in place, and returns whether anything in it has changed.</summary>
        public abstract bool Read(ValueReader reader, ref T value);

        /// <summary>Appends a value.</summary>
        /// <exception cref="ArgumentException">The game's type cannot hold it.</exception>
        public abstract void Write(ValueWriter writer, T value);

        /// <summary>Takes back a value that is no longer part of another.</summary>
        internal virtual void Release(ValueReader reader, T value)
        {
        }

        private protected static T Given(T value) =>
            value ?? throw new ArgumentException($"a {typeof(T)} in the input is null", nameof(value));
    }

    /// <summary>The codecs that generated code is built from, by the names of Rust's types.</summary>
    public static class Codec
    {
        /// <summary>A <c>bool</c>.</summary>
        public static Codec<bool> Bool { get; } = new ScalarCodec<bool>(it => it.Byte() != 0, (it, value) => it.Byte(value ? (byte)1 : (byte)0));

        /// <summary>A <c>u8</c>.</summary>
        public static Codec<byte> U8 { get; } = new ScalarCodec<byte>(it => it.Byte(), (it, value) => it.Byte(value));

        /// <summary>A <c>u16</c>.</summary>
        public static Codec<ushort> U16 { get; } = new ScalarCodec<ushort>(it => (ushort)it.Varint(), (it, value) => it.Varint(value));

        /// <summary>A <c>u32</c>.</summary>
        public static Codec<uint> U32 { get; } = new ScalarCodec<uint>(it => (uint)it.Varint(), (it, value) => it.Varint(value));

        /// <summary>A <c>u64</c>.</summary>
        public static Codec<ulong> U64 { get; } = new ScalarCodec<ulong>(it => it.Varint(), (it, value) => it.Varint(value));

        /// <summary>An <c>i8</c>.</summary>
        public static Codec<sbyte> I8 { get; } = new ScalarCodec<sbyte>(it => (sbyte)it.Byte(), (it, value) => it.Byte((byte)value));

        /// <summary>An <c>i16</c>.</summary>
        public static Codec<short> I16 { get; } = new ScalarCodec<short>(it => (short)it.SignedVarint(), (it, value) => it.SignedVarint(value));

        /// <summary>An <c>i32</c>.</summary>
        public static Codec<int> I32 { get; } = new ScalarCodec<int>(it => (int)it.SignedVarint(), (it, value) => it.SignedVarint(value));

        /// <summary>An <c>i64</c>.</summary>
        public static Codec<long> I64 { get; } = new ScalarCodec<long>(it => it.SignedVarint(), (it, value) => it.SignedVarint(value));

        /// <summary>An <c>f32</c>. Only a finite one can be sent.</summary>
        public static Codec<float> F32 { get; } = new ScalarCodec<float>(
            it => BitConverter.Int32BitsToSingle(BinaryPrimitives.ReadInt32LittleEndian(it.Bytes(4))),
            (it, value) => BinaryPrimitives.WriteInt32LittleEndian(it.Extend(4), BitConverter.SingleToInt32Bits((float)Finite(value))),
            (one, other) => BitConverter.SingleToInt32Bits(one) == BitConverter.SingleToInt32Bits(other));

        /// <summary>An <c>f64</c>. Only a finite one can be sent.</summary>
        public static Codec<double> F64 { get; } = new ScalarCodec<double>(
            it => BitConverter.Int64BitsToDouble(BinaryPrimitives.ReadInt64LittleEndian(it.Bytes(8))),
            (it, value) => BinaryPrimitives.WriteInt64LittleEndian(it.Extend(8), BitConverter.DoubleToInt64Bits(Finite(value))),
            (one, other) => BitConverter.DoubleToInt64Bits(one) == BitConverter.DoubleToInt64Bits(other));

        /// <summary>An <c>EntityId</c>.</summary>
        public static Codec<EntityId> Id { get; } = new ScalarCodec<EntityId>(
            it => new EntityId(it.Bytes(EntityId.Size)), (it, value) => value.CopyTo(it.Extend(EntityId.Size)));

        /// <summary>A <c>String</c> or a <c>char</c>.</summary>
        public static Codec<string> Text { get; } = new TextCodec();

        /// <summary>A <c>Bytes</c>.</summary>
        public static Codec<byte[]> Bytes { get; } = new BytesCodec();

        /// <summary>An enum of <paramref name="count"/> variants that hold nothing.</summary>
        public static Codec<T> OneOf<T>(int count, Func<int, T> fromIndex, Func<T, int> toIndex)
            where T : struct =>
            new ScalarCodec<T>(
                it => fromIndex(it.Index(count)),
                (it, value) => it.Varint((uint)toIndex(value) < count
                    ? (uint)toIndex(value)
                    : throw new ArgumentException($"{value} is no {typeof(T)}", nameof(value))));

        /// <summary>An <c>Option</c> of a value type.</summary>
        public static Codec<T?> Nullable<T>(Codec<T> inner)
            where T : struct => new NullableCodec<T>(inner);

        /// <summary>An <c>Option</c> of a reference type.</summary>
        public static Codec<T?> Optional<T>(Codec<T> inner)
            where T : class => new OptionalCodec<T>(inner);

        /// <summary>A list, or with a <paramref name="length"/> an array.</summary>
        public static Codec<TrackedList<T>> List<T>(Codec<T> item, int? length = null) => new ListCodec<T>(item, length);

        /// <summary>A map.</summary>
        public static Codec<TrackedMap<TKey, TValue>> Map<TKey, TValue>(Codec<TKey> keys, Codec<TValue> values)
            where TKey : notnull => new MapCodec<TKey, TValue>(keys, values);

        /// <summary>A struct, a tuple, or the fields of a variant.</summary>
        public static Codec<T> Record<T>(Func<T> create, Func<ValueReader, T, bool> read, Action<ValueWriter, T> write)
            where T : class => new RecordCodec<T>(create, read, write);

        /// <summary>One variant of an enum with data.</summary>
        public static VariantCodec<TEnum> Variant<TEnum, T>(Codec<T> fields)
            where TEnum : class
            where T : class, TEnum => new VariantCodec<TEnum, T>(fields);

        /// <summary>An enum with data.</summary>
        public static Codec<T> Union<T>(params VariantCodec<T>[] variants)
            where T : class => new UnionCodec<T>(variants);

        private static double Finite(double value) =>
            double.IsFinite(value) ? value : throw new ArgumentException("a number is not finite, so the game would drop the input", nameof(value));
    }
}
