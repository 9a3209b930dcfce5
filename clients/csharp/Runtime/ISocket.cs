#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>
    /// What the client needs of a WebSocket. It is used only on the thread that uses the client, and no method may
    /// block. Any method says that the connection has failed or ended by throwing, with the cause as the message.
    /// </summary>
    /// <remarks>
    /// <see cref="IDisposable.Dispose"/> should let what was sent go out. It must not close with the code 1000, which
    /// is a logout: use 4000, or send no close frame.
    /// </remarks>
    public interface ISocket : IDisposable
    {
        /// <summary>Does the socket's work, once in each poll of the client. Returns whether it has opened.</summary>
        bool Poll();

        /// <summary>Gives the next whole message if there is one. Its bytes must last until the next call.</summary>
        bool TryReceive(out ReadOnlySpan<byte> message);

        /// <summary>Sends a binary message. Its bytes last only for this call.</summary>
        void Send(ReadOnlySpan<byte> message);
    }
}
