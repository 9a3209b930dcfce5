#nullable enable

using System;

namespace Gamegrid.Typed
{
    /// <summary>One variant of the enum <typeparamref name="TEnum"/>.</summary>
    public abstract class VariantCodec<TEnum> : Codec<TEnum>
        where TEnum : class
    {
        private protected VariantCodec()
        {
        }

        internal abstract bool Holds(TEnum? value);
    }

    /// <summary>Of a class that is read in place. Its objects are used again, so that a slot that fills allocates nothing.</summary>
    internal abstract class ObjectCodec<T> : Codec<T>
        where T : class
    {
        public sealed override bool Read(ValueReader reader, ref T value)
        {
            if (value != null) return ReadMembers(reader, value) || reader.IsNew;
            value = (T?)reader.TakeSpare(this) ?? Create();
            return reader.ReadNew(this, ref value);
        }

        internal sealed override void Release(ValueReader reader, T value) => reader.KeepSpare(this, value);

        protected abstract T Create();

        protected abstract bool ReadMembers(ValueReader reader, T value);
    }

    internal sealed class RecordCodec<T> : ObjectCodec<T>
        where T : class
    {
        private readonly Func<T> create;
        private readonly Func<ValueReader, T, bool> read;
        private readonly Action<ValueWriter, T> write;

        public RecordCodec(Func<T> create, Func<ValueReader, T, bool> read, Action<ValueWriter, T> write) =>
            (this.create, this.read, this.write) = (create, read, write);

        public override void Write(ValueWriter writer, T value) => write(writer, Given(value));

        protected override T Create() => create();

        protected override bool ReadMembers(ValueReader reader, T value) => read(reader, value);
    }

    internal sealed class VariantCodec<TEnum, T> : VariantCodec<TEnum>
        where TEnum : class
        where T : class, TEnum
    {
        private readonly Codec<T> fields;

        public VariantCodec(Codec<T> fields) => this.fields = fields;

        public override bool Read(ValueReader reader, ref TEnum value)
        {
            T variant = (value as T)!;
            bool changed = fields.Read(reader, ref variant);
            value = variant;
            return changed;
        }

        public override void Write(ValueWriter writer, TEnum value) => fields.Write(writer, (T)value);

        internal override bool Holds(TEnum? value) => value is T;

        internal override void Release(ValueReader reader, TEnum value) => fields.Release(reader, (T)value);
    }

    internal sealed class UnionCodec<T> : Codec<T>
        where T : class
    {
        private readonly VariantCodec<T>[] variants;

        public UnionCodec(VariantCodec<T>[] variants) => this.variants = variants;

        public override bool Read(ValueReader reader, ref T value)
        {
            VariantCodec<T> variant = variants[reader.Index(variants.Length)];
            if (value != null && !variant.Holds(value)) Release(reader, value);
            return variant.Read(reader, ref value!);
        }

        public override void Write(ValueWriter writer, T value)
        {
            int index = IndexOf(Given(value));
            writer.Varint((ulong)index);
            variants[index].Write(writer, value);
        }

        internal override void Release(ValueReader reader, T value) => variants[IndexOf(value)].Release(reader, value);

        private int IndexOf(T value)
        {
            int index = 0;
            while (!variants[index].Holds(value)) index++;
            return index;
        }
    }
}
