#nullable enable

using Gamegrid.Wire;
using static Gamegrid.Wire.Reader;

namespace Gamegrid
{
    internal enum MoveProgress { Waiting, Arrived, Refused }

    /// <summary>
    /// A gateway's <c>Move</c>, and the second connection until it is welcomed. The rules are in docs/protocol.md,
    /// under "Moving".
    /// </summary>
    internal sealed class Move
    {
        private const int WelcomeNotice = 1, CloseNotice = 4;

        public Move(Reader notice) => (Url, Ticket) = (Fields.Text(notice, 1), Fields.Nested(notice, 2).Rest.ToArray());

        public string Url { get; }

        public byte[] Ticket { get; }

        /// <summary>How many messages came before the one with the welcome.</summary>
        public long Skipped { get; private set; }

        public MoveProgress Follow(Reader message)
        {
            if (HasNotice(message, WelcomeNotice)) return MoveProgress.Arrived;
            Skipped++;
            return HasNotice(message, CloseNotice) ? MoveProgress.Refused : MoveProgress.Waiting;
        }

        private static bool HasNotice(Reader message, int kind)
        {
            while (Fields.TryFind(message, 2, Sized, out message))
                if (Fields.TryFind(message.Field(), kind, Sized, out _)) return true;
            return false;
        }
    }
}
