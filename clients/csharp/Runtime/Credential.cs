#nullable enable

using System;
using System.Threading.Tasks;

namespace Gamegrid
{
    /// <summary>How a client proves who it is.</summary>
    public sealed class Credential
    {
        private Credential()
        {
        }

        internal Func<Task<string>>? FetchToken { get; private set; }

        internal string GuestName { get; private set; } = "";

        internal string? GuestSecret { get; private set; }

        /// <summary>A signed login token. Once it has expired, the client cannot log in again.</summary>
        public static Credential Token(string token) => Token(() => Task.FromResult(token));

        /// <summary>
        /// A function that fetches a token. A poll calls it before each login, and again if it fails or takes over
        /// 10 seconds.
        /// </summary>
        public static Credential Token(Func<Task<string>> fetch) =>
            new() { FetchToken = fetch ?? throw new ArgumentNullException(nameof(fetch)) };

        /// <summary>
        /// A guest, where the gateway allows guests. With the <see cref="Welcome.GuestSecret"/> of an earlier login
        /// it plays the same character, and with null or an empty text a new one.
        /// </summary>
        public static Credential Guest(string name, string? secret = null) =>
            new() { GuestName = name ?? "", GuestSecret = secret };
    }
}
