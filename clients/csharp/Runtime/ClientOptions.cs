#nullable enable

using System;
using System.Collections.Generic;
using System.Diagnostics;

namespace Gamegrid
{
    /// <summary>Where and how to connect.</summary>
    public sealed class ClientOptions
    {
        /// <summary>The defaults, for this player and these gateways of one world. They are tried in turn.</summary>
        /// <exception cref="ArgumentException">There is no address, or one is not <c>ws://</c> or <c>wss://</c>.</exception>
        public ClientOptions(Credential credential, params string[] urls)
        {
            const string Help = "write ws://HOST:PORT or wss://HOST:PORT";
            Credential = credential ?? throw new ArgumentNullException(nameof(credential));
            if (urls == null || urls.Length == 0)
                throw new ArgumentException($"no gateway address is given: {Help}", nameof(urls));
            foreach (string url in urls)
            {
                if (!Uri.TryCreate(url, UriKind.Absolute, out Uri? uri) || uri.Scheme is not ("ws" or "wss"))
                    throw new ArgumentException($"`{url}` is no gateway address: {Help}", nameof(urls));
            }
            Urls = new List<string>(urls);
        }

        /// <summary>Who the player is.</summary>
        public Credential Credential { get; }

        /// <summary>The gateways.</summary>
        public IReadOnlyList<string> Urls { get; }

        /// <summary>
        /// How long to go on trying without a connection. By default the first login and a logout get a minute, and
        /// a client that has played never gives up.
        /// </summary>
        public TimeSpan? GiveUpAfter { get; set; }

        /// <summary>Starts to open a WebSocket to an address. The default makes a <see cref="SystemSocket"/>.</summary>
        public Func<string, ISocket> OpenSocket { get; set; } = url => new SystemSocket(url);

        /// <summary>Reads a steady clock, in milliseconds. The default is that of <see cref="Stopwatch"/>.</summary>
        public Func<double> NowMs { get; set; } = () => Stopwatch.GetTimestamp() * 1000.0 / Stopwatch.Frequency;

        /// <summary>The types that the client was generated from. Generated code sets it.</summary>
        internal byte[]? Schema { get; set; }
    }
}
