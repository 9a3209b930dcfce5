#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>Why a connection or a login ended.</summary>
    public sealed class Closure
    {
        internal Closure(CloseReason reason, string message, DateTimeOffset? bannedUntil = null) =>
            (Reason, Message, BannedUntil) = (reason, message, bannedUntil);

        /// <summary>The kind of cause.</summary>
        public CloseReason Reason { get; }

        /// <summary>The cause, for people. Show it as plain text.</summary>
        public string Message { get; }

        /// <summary>If the player is banned: until when. <see cref="DateTimeOffset.MaxValue"/> is for good.</summary>
        public DateTimeOffset? BannedUntil { get; }

        /// <inheritdoc/>
        public override string ToString() => $"{Reason}: {Message}";
    }

    /// <summary>The kinds of <see cref="Closure"/>.</summary>
    public enum CloseReason
    {
        /// <summary>No gateway answered, or the connection broke.</summary>
        Unreachable = -1,

        /// <summary>A reason that this version does not know.</summary>
        Unspecified = 0,

        /// <summary>The login has ended, by a logout or because it was not resumed in time.</summary>
        LoggedOut = 1,

        /// <summary>Another login or connection holds the key.</summary>
        Replaced = 2,

        /// <summary>An operator or the game ended the login.</summary>
        Kicked = 3,

        /// <summary>The game does not accept the key or this login, or the key is banned.</summary>
        Refused = 4,

        /// <summary>The token or the guest's secret is expired, forged or malformed, or guests are not allowed.</summary>
        Unauthorized = 5,

        /// <summary>The gateway does not speak this client's protocol.</summary>
        UnsupportedVersion = 6,

        /// <summary>One side broke the protocol.</summary>
        Malformed = 7,

        /// <summary>The client passed a limit on size or rate.</summary>
        Limit = 8,

        /// <summary>The client did not log in, read or acknowledge in time.</summary>
        Timeout = 9,

        /// <summary>The gateway or the world is full or not ready.</summary>
        Unavailable = 10,

        /// <summary>The gateway is shutting down, or the world's rules have changed.</summary>
        Reconnect = 11,

        /// <summary>The client's generated types do not fit the game's. The message is for the player.</summary>
        Incompatible = 12,
    }

    /// <summary>Why the world stands still.</summary>
    public enum PauseReason
    {
        /// <summary>It waits for its store, or for a machine to be replaced.</summary>
        Waiting,

        /// <summary>An operator stopped it.</summary>
        Stopped,
    }
}
