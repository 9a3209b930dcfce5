using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using static Gamegrid.Tests.Messages;

namespace Gamegrid.Tests
{
    /// <summary>A client on a virtual clock, whose sockets a test speaks through.</summary>
    internal sealed class Rig : IDisposable
    {
        public Rig(Credential? credential = null, string scheme = "ws")
        {
            Client = new Client(new ClientOptions(credential ?? Credential.Token("signed"), $"{scheme}://first", $"{scheme}://second")
            {
                NowMs = () => NowMs,
                OpenSocket = url => Peer = url.Contains("://") ? new Peer(url) : throw new UriFormatException(url),
            });
        }

        public Client Client { get; }

        public double NowMs { get; set; }

        /// <summary>The latest socket.</summary>
        public Peer Peer { get; private set; } = new("");

        /// <summary>One that has had a welcome and then these messages.</summary>
        public static Rig Playing(params byte[][] messages)
        {
            var rig = new Rig();
            rig.Accept();
            rig.Say(messages.Prepend(Messages.Welcome).ToArray());
            return rig;
        }

        /// <summary>Lets time pass until a new socket has brought a hello, and returns that.</summary>
        public byte[] Accept()
        {
            Peer earlier = Peer;
            for (double endMs = NowMs + 60_000; Peer == earlier || Peer.Sent.Count == 0; NowMs += 10)
            {
                Assert.That(NowMs < endMs, "a hello within a minute");
                Client.Poll();
            }
            return BytesOf(Peer.Sent[0], 1);
        }

        public void Say(params byte[][] messages)
        {
            foreach (byte[] message in messages) Peer.Unread.Enqueue(message);
            Client.Poll();
        }

        public void Break()
        {
            Peer.IsBroken = true;
            Client.Poll();
        }

        public void Dispose() => Client.Dispose();
    }

    internal sealed class Peer : ISocket
    {
        public Peer(string url) => Url = url;

        public string Url { get; }
        public Queue<byte[]> Unread { get; } = new();
        public List<byte[]> Sent { get; } = new();

        /// <summary>Keeping what is sent allocates.</summary>
        public bool Keeps { get; set; } = true;

        public bool IsBroken { get; set; }
        public bool IsDisposed { get; private set; }

        public IEnumerable<byte[]> Inputs => Sent.SelectMany(message => Each(message, 2));

        public bool HasLogout => Sent.Any(message => NumberOf(message, 5) != 0);

        public bool Poll() => true;

        public bool TryReceive(out ReadOnlySpan<byte> message)
        {
            bool found = Unread.TryDequeue(out byte[]? next);
            message = next;
            return found || !IsBroken ? found : throw new IOException("it broke");
        }

        public void Send(ReadOnlySpan<byte> message)
        {
            if (IsBroken) throw new IOException("it broke");
            if (Keeps) Sent.Add(message.ToArray());
        }

        public void Dispose() => IsDisposed = true;
    }
}
