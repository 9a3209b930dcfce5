#nullable enable

using System;
using System.Collections.Generic;
using System.IO;
using System.Net.WebSockets;
using System.Threading;
using System.Threading.Tasks;
using Gamegrid.Wire;

// Each ValueTask is kept until a poll finds it complete, and is then read once. Awaiting it would allocate.
#pragma warning disable CA2012

namespace Gamegrid
{
    /// <summary>The default socket, on <see cref="ClientWebSocket"/>. A build for the web needs another.</summary>
    public sealed class SystemSocket : ISocket
    {
        private const int ReadBytes = 4096;

        /// <summary>Far more than a gateway leaves unread before it closes the connection.</summary>
        private const int MaxWaitingMessages = 4096;

        private const int CloseMs = 1000;

        /// <summary>Unlike a normal close, this leaves the login standing.</summary>
        private const WebSocketCloseStatus Abandoned = (WebSocketCloseStatus)4000;

        private readonly ClientWebSocket socket = new();
        private readonly Task opening;
        private readonly ByteBuffer incoming = new(), outgoing = new();

        /// <summary>Those that came while a send was unfinished.</summary>
        private readonly Queue<byte[]> waiting = new();

        private ValueTask<ValueWebSocketReceiveResult>? receiving;
        private ValueTask? sending;
        private bool hasWholeMessage, isDisposed;

        /// <summary>Starts to connect. <paramref name="configure"/> can set a proxy or certificates.</summary>
        public SystemSocket(string url, Action<ClientWebSocketOptions>? configure = null)
        {
            var uri = new Uri(url);
            socket.Options.KeepAliveInterval = TimeSpan.Zero;
            if (uri.IsLoopback) socket.Options.Proxy = null;
            configure?.Invoke(socket.Options);
            // Looking for a proxy or a host can block.
            opening = Task.Run(() => socket.ConnectAsync(uri, CancellationToken.None));
        }

        /// <inheritdoc/>
        public bool Poll()
        {
            if (!opening.IsCompleted) return false;
            opening.GetAwaiter().GetResult();
            while (waiting.Count > 0 && FinishSending()) StartSending(waiting.Dequeue());
            return true;
        }

        /// <inheritdoc/>
        public bool TryReceive(out ReadOnlySpan<byte> message)
        {
            if (hasWholeMessage) incoming.Clear();
            for (hasWholeMessage = false; !hasWholeMessage;)
            {
                var pending = receiving ??= socket.ReceiveAsync(incoming.Reserve(ReadBytes), CancellationToken.None);
                if (!pending.IsCompleted) break;
                receiving = null;
                ValueWebSocketReceiveResult piece = pending.GetAwaiter().GetResult();
                if (piece.MessageType == WebSocketMessageType.Close) throw new IOException("it was closed");
                incoming.Extend(piece.Count);
                if (piece.MessageType != WebSocketMessageType.Binary || incoming.Length > Client.MaxServerMessageBytes)
                    throw new InvalidDataException("it is text, or too large");
                hasWholeMessage = piece.EndOfMessage;
            }
            message = hasWholeMessage ? incoming.Span : default;
            return hasWholeMessage;
        }

        /// <inheritdoc/>
        public void Send(ReadOnlySpan<byte> message)
        {
            if (waiting.Count == 0 && FinishSending()) StartSending(message);
            else if (waiting.Count < MaxWaitingMessages) waiting.Enqueue(message.ToArray());
            else throw new IOException("it takes no more messages");
        }

        /// <summary>Sends what waits, for up to a second and in the background, and closes the socket.</summary>
        public void Dispose()
        {
            if (!isDisposed) _ = CloseAsync();
            isDisposed = true;
        }

        private bool FinishSending()
        {
            if (sending is not { } pending) return true;
            if (!pending.IsCompleted) return false;
            sending = null;
            pending.GetAwaiter().GetResult();
            return true;
        }

        private void StartSending(ReadOnlySpan<byte> message)
        {
            outgoing.Set(message);
            sending = SendAsync(outgoing.Memory);
        }

        private ValueTask SendAsync(ReadOnlyMemory<byte> message) =>
            socket.SendAsync(message, WebSocketMessageType.Binary, true, CancellationToken.None);

        private async Task CloseAsync()
        {
            using var patience = new CancellationTokenSource(opening.IsCompleted ? CloseMs : 0);
            using CancellationTokenRegistration abort = patience.Token.Register(socket.Abort);
            try
            {
                await opening.ConfigureAwait(false);
                if (sending is { } pending) await pending.ConfigureAwait(false);
                while (waiting.Count > 0) await SendAsync(waiting.Dequeue()).ConfigureAwait(false);
                await socket.CloseOutputAsync(Abandoned, "", patience.Token).ConfigureAwait(false);
            }
            catch (Exception)
            {
                // It is broken already, which is as good as closed.
            }
            finally
            {
                socket.Dispose();
            }
        }
    }
}
