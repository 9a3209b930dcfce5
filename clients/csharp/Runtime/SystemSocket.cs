#nullable enable

using System;
using System.Buffers.Binary;
using System.IO;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Threading;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>
    /// The default socket, for <c>ws://</c> and <c>wss://</c>. A thread of its own connects and reads, and the client's
    /// thread writes what the system has room for. It uses no HTTP proxy, and does not work in a build for the web.
    /// </summary>
    public sealed class SystemSocket : ISocket
    {
        /// <summary>Reading waits while more than this is not taken.</summary>
        private const int MaxArrivedBytes = Client.MaxServerMessageBytes;

        /// <summary>More than all the inputs that a client keeps.</summary>
        private const int MaxUnsentBytes = 2 << 20;

        /// <summary>A socket that has room for anything takes this much without blocking.</summary>
        private const int WriteBytes = 2048;

        /// <summary>4000. Unlike a normal close, this leaves the login standing.</summary>
        private static readonly byte[] Abandoned = { 0x0f, 0xa0 };

        /// <summary>Guards the fields after it, which both threads use.</summary>
        private readonly object gate = new();

        private readonly ByteBuffer unsent = new();

        /// <summary>Messages, each after its length.</summary>
        private ByteBuffer arrived = new();

        private Socket? socket;
        private Stream? writer;
        private Exception? failure;
        private bool isDisposed;

        /// <summary>What had arrived at the last look. Only the client's thread uses it.</summary>
        private (ByteBuffer Bytes, int Offset) taken = (new ByteBuffer(), 0);

        /// <summary>Starts to connect. By default the system judges the gateway's certificate.</summary>
        public SystemSocket(string url, RemoteCertificateValidationCallback? validate = null)
        {
            var uri = new Uri(url);
            new Thread(() => Run(uri, validate)) { IsBackground = true, Name = "gamegrid socket" }.Start();
        }

        /// <inheritdoc/>
        public bool Poll()
        {
            lock (gate)
            {
                if (writer == null && failure != null) throw failure;
                Flush();
                return writer != null;
            }
        }

        /// <inheritdoc/>
        public bool TryReceive(out ReadOnlySpan<byte> message)
        {
            message = default;
            if (taken.Offset == taken.Bytes.Length)
            {
                lock (gate)
                {
                    if (arrived.Length == 0) return failure == null ? false : throw failure;
                    taken.Bytes.Clear();
                    (taken, arrived) = ((arrived, 0), taken.Bytes);
                    Monitor.Pulse(gate);
                }
            }
            ReadOnlySpan<byte> rest = taken.Bytes.Span.Slice(taken.Offset);
            message = rest.Slice(sizeof(int), BinaryPrimitives.ReadInt32LittleEndian(rest));
            taken.Offset += sizeof(int) + message.Length;
            return true;
        }

        /// <inheritdoc/>
        public void Send(ReadOnlySpan<byte> message)
        {
            lock (gate)
            {
                Enqueue(WebSocketFraming.Binary, message);
                Flush();
            }
        }

        /// <summary>Sends what the system has room for, and closes the socket.</summary>
        public void Dispose()
        {
            lock (gate)
            {
                if (isDisposed) return;
                isDisposed = true;
                Monitor.Pulse(gate);
                WebSocketFraming.Write(unsent, WebSocketFraming.Close, Abandoned);
                Flush();
                try
                {
                    // Disposing an open socket under its reader would discard what is not sent yet.
                    if (writer == null) socket?.Dispose();
                    else socket!.Shutdown(SocketShutdown.Both);
                }
                catch (Exception exception) when (exception is SocketException or ObjectDisposedException)
                {
                    // It has ended already.
                }
            }
        }

        private void Enqueue(int opcode, ReadOnlySpan<byte> payload)
        {
            if (unsent.Length > MaxUnsentBytes) throw new IOException("it takes no more messages");
            WebSocketFraming.Write(unsent, opcode, payload);
        }

        private void Flush()
        {
            int written = 0;
            try
            {
                while (written < unsent.Length && writer != null && socket!.Poll(0, SelectMode.SelectWrite))
                {
                    int count = Math.Min(unsent.Length - written, WriteBytes);
                    unsent.WriteTo(writer, written, count);
                    written += count;
                }
            }
            catch (Exception exception) when (exception is IOException or SocketException or ObjectDisposedException)
            {
                // The reader fails too, but only after the gateway's last word.
                written = unsent.Length;
            }
            unsent.Splice(0, written, default);
        }

        private void Run(Uri uri, RemoteCertificateValidationCallback? validate)
        {
            try
            {
                using var plain = new NetworkStream(Connect(uri), ownsSocket: true);
                using SslStream? secure = uri.Scheme == "wss" ? new SslStream(plain, true, validate) : null;
                secure?.AuthenticateAsClient(uri.IdnHost);
                Stream stream = (Stream?)secure ?? plain, reader = new BufferedStream(stream);
                WebSocketFraming.Handshake(uri, reader, stream);
                lock (gate) writer = stream;
                Read(reader);
            }
            catch (Exception exception)
            {
                lock (gate) failure = exception;
            }
        }

        private Socket Connect(Uri uri)
        {
            Exception cause = new IOException($"{uri.Host} has no address");
            foreach (IPAddress address in Dns.GetHostAddresses(uri.IdnHost))
            {
                try
                {
                    lock (gate)
                    {
                        if (isDisposed) break;
                        socket = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
                    }
                    socket.Connect(address, uri.Port);
                    return socket;
                }
                catch (SocketException exception)
                {
                    socket?.Dispose();
                    cause = exception;
                }
            }
            throw cause;
        }

        private void Read(Stream reader)
        {
            for (ByteBuffer message = new(), control = new(); ;)
            {
                int kind = WebSocketFraming.Read(reader, message, control);
                lock (gate)
                {
                    while (arrived.Length > MaxArrivedBytes && !isDisposed) Monitor.Wait(gate);
                    if (isDisposed) return;
                    if (kind == WebSocketFraming.Ping) Enqueue(WebSocketFraming.Pong, control.Span);
                    if (kind != WebSocketFraming.Binary) continue;
                    BinaryPrimitives.WriteInt32LittleEndian(arrived.Extend(sizeof(int)), message.Length);
                    arrived.Append(message.Span);
                }
            }
        }
    }
}
