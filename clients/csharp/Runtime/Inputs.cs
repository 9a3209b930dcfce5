#nullable enable

namespace Gamegrid
{
    /// <summary>How to send an input. The default is an ordinary one, for the first tick that it can reach.</summary>
    public struct SendOptions
    {
        /// <summary>
        /// A number from 1 makes earlier inputs of the same kind pointless, as a new aim does. The world drops those
        /// that still wait when this one is due, back to the last input of kind 0.
        /// </summary>
        public uint Kind { get; set; }

        /// <summary>The input names no tick. Then it is never late, and causes no rollback.</summary>
        public bool Untimed { get; set; }
    }

    /// <summary>An input that the client has taken.</summary>
    public readonly struct SentInput
    {
        internal SentInput(long seq, long tick) => (Seq, Tick) = (seq, tick);

        /// <summary>Its number, to compare with <see cref="Client.Applied"/> and <see cref="Client.Committed"/>.</summary>
        public long Seq { get; }

        /// <summary>The tick that it is due in, or 0 before the first update.</summary>
        public long Tick { get; }
    }
}
