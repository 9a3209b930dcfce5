#nullable enable

using System;
using System.Buffers.Binary;
using System.IO;
using System.Security.Cryptography;
using System.Text;

namespace Gamegrid.Wire
{
    /// <summary>
    /// A client's side of RFC 6455, with no extensions, on a stream that blocks. <c>ClientWebSocket</c> would allocate
    /// several hundred bytes for each message.
    /// </summary>
    /// <remarks>
    /// A frame is a byte with 0x80 if it ends its message, and the opcode. Then comes a byte with 0x80 if it is masked,
    /// and the length, or 126 or 127 for a length of 2 or 8 more bytes. Then come the mask of 4 bytes, and the payload.
    /// </remarks>
    internal static class WebSocketFraming
    {
        public const int Continuation = 0, Binary = 2, Close = 8, Ping = 9, Pong = 10;

        private const int Last = 0x80, Masked = 0x80, ShortLength = 126, LongLength = 127;
        private const int MaxHeadBytes = 16 * 1024;

        public static void Handshake(Uri uri, Stream reader, Stream writer)
        {
            var nonce = new byte[16];
            RandomNumberGenerator.Fill(nonce);
            string key = Convert.ToBase64String(nonce);
            string host = uri.HostNameType == UriHostNameType.IPv6 ? uri.Host : uri.IdnHost;
            writer.Write(Encoding.ASCII.GetBytes(
                $"GET {uri.PathAndQuery} HTTP/1.1\r\nHost: {host}{(uri.IsDefaultPort ? "" : $":{uri.Port}")}\r\n" +
                "User-Agent: gamegrid-csharp\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
                $"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n\r\n"));
            var head = new ByteBuffer();
            while (head.Length < 4 || BinaryPrimitives.ReadInt32BigEndian(head.Span.Slice(head.Length - 4)) != 0x0d0a0d0a)
            {
                if (head.Length == MaxHeadBytes) throw new IOException("the answer is no HTTP");
                head.ReadFrom(reader, 1);
            }
            string answer = Encoding.ASCII.GetString(head.Span), status = answer.Split('\r')[0];
            if (status.Split(' ') is not { Length: > 1 } words || words[1] != "101" || !answer.Contains(AcceptKey(key)))
                throw new IOException($"the answer is no WebSocket, but `{status}`");
        }

        /// <summary>What a server makes of a key, to show that it speaks the protocol.</summary>
        public static string AcceptKey(string key)
        {
#pragma warning disable CA5350 // The protocol asks for SHA-1, and rests no security on it.
            using var sha1 = SHA1.Create();
#pragma warning restore CA5350
            return Convert.ToBase64String(sha1.ComputeHash(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")));
        }

        /// <summary>Appends a whole message, which is less than 2 GiB.</summary>
        public static void Write(ByteBuffer into, int opcode, ReadOnlySpan<byte> payload)
        {
            int length = payload.Length < ShortLength ? payload.Length : payload.Length <= ushort.MaxValue ? ShortLength : LongLength;
            BinaryPrimitives.WriteUInt16BigEndian(into.Extend(2), (ushort)((Last | opcode) << 8 | Masked | length));
            if (length == ShortLength) BinaryPrimitives.WriteUInt16BigEndian(into.Extend(2), (ushort)payload.Length);
            if (length == LongLength) BinaryPrimitives.WriteInt64BigEndian(into.Extend(8), payload.Length);
            Span<byte> masked = into.Extend(4 + payload.Length);
            RandomNumberGenerator.Fill(masked.Slice(0, 4));
            for (int index = 0; index < payload.Length; index++) masked[4 + index] = (byte)(payload[index] ^ masked[index & 3]);
        }

        /// <summary>
        /// Reads one frame, and returns <see cref="Binary"/> if that completes <paramref name="message"/>, or
        /// <see cref="Ping"/> if <paramref name="control"/> needs an answer.
        /// </summary>
        public static int Read(Stream reader, ByteBuffer message, ByteBuffer control)
        {
            int head = (int)ReadNumber(reader, 2), opcode = head >> 8 & ~Last, first = head & 0xff;
            bool isLast = head >> 8 >= Last, isControl = opcode is Ping or Pong;
            if (opcode == Close) throw new IOException("it was closed");
            if (first >= Masked || !(opcode is Binary or Continuation || isControl && first < ShortLength))
                throw new InvalidDataException("it is no binary WebSocket message");
            ulong length = first < ShortLength ? (ulong)first : ReadNumber(reader, first == ShortLength ? 2 : 8);
            ByteBuffer into = isControl ? control : message;
            if (opcode != Continuation) into.Clear();
            if (length > (ulong)(Client.MaxServerMessageBytes - into.Length)) throw new InvalidDataException("it is too large");
            into.ReadFrom(reader, (int)length);
            return isControl ? opcode : isLast ? Binary : Continuation;
        }

        /// <summary>The most significant byte comes first.</summary>
        private static ulong ReadNumber(Stream reader, int bytes)
        {
            ulong number = 0;
            for (int next; bytes > 0; bytes--, number = number << 8 | (byte)next)
            {
                next = reader.ReadByte();
                if (next < 0) throw new IOException("it was closed");
            }
            return number;
        }
    }
}
