#nullable enable

namespace Gamegrid.Typed
{
    internal sealed class NullableCodec<T> : Codec<T?>
        where T : struct
    {
        private readonly Codec<T> inner;

        public NullableCodec(Codec<T> inner) => this.inner = inner;

        public override bool Read(ValueReader reader, ref T? value)
        {
            (bool had, bool has, T item) = (value.HasValue, reader.Byte() != 0, value.GetValueOrDefault());
            bool changed = has && inner.Read(reader, ref item);
            value = has ? item : null;
            return changed || has != had || reader.IsNew;
        }

        public override void Write(ValueWriter writer, T? value)
        {
            Codec.Bool.Write(writer, value.HasValue);
            if (value.HasValue) inner.Write(writer, value.Value);
        }
    }

    internal sealed class OptionalCodec<T> : Codec<T?>
        where T : class
    {
        private readonly Codec<T> inner;

        public OptionalCodec(Codec<T> inner) => this.inner = inner;

        public override bool Read(ValueReader reader, ref T? value)
        {
            if (reader.Byte() != 0) return inner.Read(reader, ref value!);
            bool had = value != null;
            Release(reader, value);
            value = null;
            return had || reader.IsNew;
        }

        public override void Write(ValueWriter writer, T? value)
        {
            Codec.Bool.Write(writer, value != null);
            if (value != null) inner.Write(writer, value);
        }

        internal override void Release(ValueReader reader, T? value)
        {
            if (value != null) inner.Release(reader, value);
        }
    }
}
