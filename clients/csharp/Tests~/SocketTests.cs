using System;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Security.Cryptography;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Gamegrid.Tests
{
    /// <summary>The default socket, over loopback.</summary>
    internal static class SocketTests
    {
        private const int PatienceMs = 60_000;

        public static void TheLargestMessageComesWholeAndALargerOneIsRefused()
        {
            var largest = new byte[Client.MaxServerMessageBytes];
            new Random(1).NextBytes(largest);
            using SystemSocket socket = Connect(out WebSocket server);
            Task.Run(async () =>
            {
                foreach (byte[] message in new[] { largest, Array.Empty<byte>(), new byte[largest.Length + 1] })
                    await server.SendAsync(message, WebSocketMessageType.Binary, true, default);
            });
            Assert.That(Next(socket).AsSpan().SequenceEqual(largest) && Next(socket).Length == 0);
            Assert.Throws<InvalidDataException>(() => Next(socket));
        }

        public static void MessagesWaitInOrderWhileTheSocketIsFullAndItsCloseIsNoLogout()
        {
            using SystemSocket socket = Connect(out WebSocket server);
            const int Count = 1000, Size = 16_384;
            for (int number = 0; number < Count; number++) socket.Send(Enumerable.Repeat((byte)number, Size).ToArray());
            using Task<bool> reading = Task.Run(async () =>
            {
                var (piece, isInOrder) = (new byte[Size], true);
                for (int read = 0; read < Count * Size;)
                {
                    int length = (await server.ReceiveAsync(piece, default)).Count;
                    isInOrder &= piece.AsSpan(0, length).IndexOfAnyExcept((byte)(read / Size)) < 0;
                    read += length;
                }
                return isInOrder;
            });
            Assert.That(SpinWait.SpinUntil(() => socket.Poll() && reading.IsCompleted, PatienceMs) && reading.Result);
            socket.Dispose();
            Assert.Equal((int?)server.ReceiveAsync(new byte[1], default).Result.CloseStatus, 4000);
        }

        private static byte[] Next(SystemSocket socket)
        {
            byte[]? next = null;
            SpinWait.SpinUntil(() => (next = socket.TryReceive(out ReadOnlySpan<byte> it) ? it.ToArray() : null) != null, PatienceMs);
            return next ?? throw new TimeoutException("no message came");
        }

        private static SystemSocket Connect(out WebSocket server)
        {
            using var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            var socket = new SystemSocket($"ws://{listener.LocalEndpoint}");
            NetworkStream stream = listener.AcceptTcpClient().GetStream();
            string key = "";
            for (var head = new StreamReader(stream); head.ReadLine() is { Length: > 0 } line;)
                if (line.StartsWith("Sec-WebSocket-Key: ", StringComparison.Ordinal)) key = line.Split(' ')[1];
#pragma warning disable CA5350 // RFC 6455 asks for SHA-1.
            byte[] accept = SHA1.HashData(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
#pragma warning restore CA5350
            stream.Write(Encoding.ASCII.GetBytes(
                "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
                $"Sec-WebSocket-Accept: {Convert.ToBase64String(accept)}\r\n\r\n"));
            server = WebSocket.CreateFromStream(stream, true, null, Timeout.InfiniteTimeSpan);
            Assert.That(SpinWait.SpinUntil(socket.Poll, PatienceMs));
            return socket;
        }
    }
}
