using System;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Security.Authentication;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using Gamegrid.Wire;

namespace Gamegrid.Tests
{
    /// <summary>The default socket, over loopback and against the WebSocket server of .NET.</summary>
    internal static class SocketTests
    {
        private const int PatienceMs = 60_000;

        private static readonly X509Certificate2 Certificate = new CertificateRequest("CN=test", ECDsa.Create(), HashAlgorithmName.SHA256)
            .CreateSelfSigned(DateTimeOffset.UnixEpoch, DateTimeOffset.UnixEpoch.AddYears(1000));

        public static void MessagesOfEverySizeComeWholeBothWaysAndOneOverTheLimitIsRefused()
        {
            var bytes = new byte[Client.MaxServerMessageBytes];
            new Random(1).NextBytes(bytes);
            foreach (string scheme in new[] { "ws", "wss" })
            {
                using SystemSocket socket = Open(scheme, out Stream stream);
                using WebSocket server = Serve(stream);
                foreach (int size in new[] { 0, 1, 125, 126, 65_535, 65_536, bytes.Length })
                {
                    socket.Send(bytes.AsSpan(0, size));
                    Task.Run(async () =>
                    {
                        byte[] echo = await ReceiveAsync(server);
                        await server.SendAsync(echo[..(size / 3)], WebSocketMessageType.Binary, false, default);
                        await server.SendAsync(echo[(size / 3)..], WebSocketMessageType.Binary, true, default);
                    });
                    Assert.That(Next(socket).AsSpan().SequenceEqual(bytes.AsSpan(0, size)), $"the echo of {size} bytes over {scheme}");
                }
                server.SendAsync(new byte[bytes.Length + 1], WebSocketMessageType.Binary, true, default);
                Assert.Throws<InvalidDataException>(() => Next(socket));
            }
        }

        public static void APingIsAnsweredAndTheLastMessageComesBeforeTheEnd()
        {
            using SystemSocket socket = Open("ws", out Stream stream);
            stream.Write(new byte[] { 0x02, 1, 5, 0x89, 1, 9, 0x80, 1, 6, 0x82, 1, 7, 0x88, 2, 0x03, 0xe9 });
            Assert.Equal(Messages.Hex(Next(socket)) + " " + Messages.Hex(Next(socket)), "0506 07");
            Assert.Throws<IOException>(() => Next(socket));

            using SystemSocket pinged = Open("ws", out stream);
            stream.Write(new byte[] { 0x89, 1, 9, 0x82, 0 });
            Next(pinged);
            pinged.Poll();
            var pong = new byte[7];
            stream.ReadExactly(pong);
            Assert.That(pong[0] == 0x8a && (pong[2] ^ pong[6]) == 9);
        }

        public static void WhatWasSentGoesOutBeforeACloseThatIsNoLogout()
        {
            SystemSocket socket = Open("ws", out Stream stream);
            socket.Send(new byte[] { 7 });
            socket.Dispose();
            using WebSocket server = Serve(stream);
            Assert.That(ReceiveAsync(server).Result.Single() == 7);
            Assert.Equal((int?)server.ReceiveAsync(new byte[1], default).Result.CloseStatus, 4000);
        }

        public static void AnUntrustedCertificateAndAnAnswerThatIsNoUpgradeAreRefused()
        {
            using var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            using var wary = new SystemSocket($"wss://{listener.LocalEndpoint}");
            _ = new SslStream(listener.AcceptTcpClient().GetStream()).AuthenticateAsServerAsync(Certificate);
            Assert.Throws<AuthenticationException>(() => SpinWait.SpinUntil(wary.Poll, PatienceMs));
            foreach (string status in new[] { "403 Forbidden", "101 Switching Protocols" })
            {
                using var socket = new SystemSocket($"ws://{listener.LocalEndpoint}");
                using TcpClient peer = listener.AcceptTcpClient();
                peer.GetStream().Write(Encoding.ASCII.GetBytes($"HTTP/1.1 {status}\r\n\r\n"));
                Assert.Throws<IOException>(() => SpinWait.SpinUntil(socket.Poll, PatienceMs));
            }
        }

        public static void RandomBytesAreFramesOrAreRefused()
        {
            var (random, message, control, messages) = (new Random(1), new ByteBuffer(), new ByteBuffer(), 0);
            byte[] common = { 0x00, 0x01, 0x02, 0x7e, 0x7f, 0x80, 0x82, 0x89, 0x8a, 0xff };
            for (int round = 0; round < 3000; round++)
            {
                using var stream = new MemoryStream(random.GetItems(common, 40));
                try
                {
                    while (true) messages += WebSocketFraming.Read(stream, message, control) == WebSocketFraming.Binary ? 1 : 0;
                }
                catch (Exception exception) when (exception is IOException or InvalidDataException)
                {
                    Assert.That(message.Length <= Client.MaxServerMessageBytes);
                }
            }
            Assert.That(messages > 50);
        }

        public static void ASteadyMessageAllocatesNothingOnAnyThread()
        {
            foreach (string scheme in new[] { "ws", "wss" })
            {
                using SystemSocket socket = Open(scheme, out Stream stream);
                byte[] frame = { 0x82, 1, 7 }, answer = new byte[7];
                bool IsFree()
                {
                    long before = GC.GetTotalAllocatedBytes(true);
                    for (int count = 0; count < 100; count++)
                    {
                        stream.Write(frame);
                        ReadOnlySpan<byte> message;
                        while (!socket.Poll() || !socket.TryReceive(out message)) Thread.Yield();
                        socket.Send(message);
                        stream.ReadExactly(answer);
                    }
                    return GC.GetTotalAllocatedBytes(true) == before;
                }
                // The first rounds fill buffers, and the runtime's own threads allocate now and then.
                Assert.That(Enumerable.Range(0, 20).Any(_ => IsFree()), $"a round without an allocation over {scheme}");
            }
        }

        private static byte[] Next(SystemSocket socket)
        {
            byte[]? next = null;
            byte[]? Take() => socket.Poll() && socket.TryReceive(out ReadOnlySpan<byte> message) ? message.ToArray() : null;
            SpinWait.SpinUntil(() => (next = Take()) != null, PatienceMs);
            return next ?? throw new TimeoutException("no message came");
        }

        private static WebSocket Serve(Stream stream) => WebSocket.CreateFromStream(stream, true, null, Timeout.InfiniteTimeSpan);

        private static async Task<byte[]> ReceiveAsync(WebSocket server)
        {
            var (whole, piece) = (new MemoryStream(), new byte[65_536]);
            for (WebSocketReceiveResult? read = null; read?.EndOfMessage != true; whole.Write(piece, 0, read.Count))
                read = await server.ReceiveAsync(piece, default);
            return whole.ToArray();
        }

        /// <summary>Gives the server's end, after the handshake.</summary>
        private static SystemSocket Open(string scheme, out Stream stream)
        {
            using var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            var socket = new SystemSocket($"{scheme}://{listener.LocalEndpoint}/play/", (_, shown, _, _) => Certificate.Equals(shown));
            stream = listener.AcceptTcpClient().GetStream();
            if (scheme == "wss") ((SslStream)(stream = new SslStream(stream))).AuthenticateAsServer(Certificate);
            var (head, key) = (new StreamReader(stream), "");
            Assert.Equal(head.ReadLine(), "GET /play/ HTTP/1.1");
            while (head.ReadLine() is { Length: > 0 } line)
                if (line.StartsWith("Sec-WebSocket-Key: ", StringComparison.Ordinal)) key = line.Split(' ')[1];
            stream.Write(Encoding.ASCII.GetBytes($"HTTP/1.1 101 OK\r\nsec-websocket-accept: {WebSocketFraming.AcceptKey(key)}\r\n\r\n"));
            Assert.That(SpinWait.SpinUntil(socket.Poll, PatienceMs));
            return socket;
        }
    }
}
