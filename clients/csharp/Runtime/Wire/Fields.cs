#nullable enable

using static Gamegrid.Wire.Reader;

namespace Gamegrid.Wire
{
    /// <summary>Looks single fields up in a small message. An absent one is 0 or empty.</summary>
    internal static class Fields
    {
        public static long Number(Reader message, int field) =>
            TryFind(message, field, Reader.Number, out Reader value) ? value.Count() : 0;

        public static int Signed(Reader message, int field) =>
            TryFind(message, field, Reader.Number, out Reader value) ? value.SignedVarint() : 0;

        /// <summary>A field that is a message or bytes.</summary>
        public static Reader Nested(Reader message, int field) =>
            TryFind(message, field, Sized, out Reader value) ? value.Field() : default;

        public static string Text(Reader message, int field) =>
            TryFind(message, field, Sized, out Reader value) ? value.Text() : "";

        /// <summary>Gives a reader that stands at the field's value.</summary>
        public static bool TryFind(Reader message, int field, int type, out Reader value)
        {
            for (value = message; !value.IsDone;)
            {
                uint tag = value.Varint();
                if (tag == (field << 3 | type)) return true;
                value.Skip(tag);
            }
            return false;
        }
    }
}
