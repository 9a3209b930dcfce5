#nullable enable

using System;
using System.Buffers.Binary;
using System.IO;
using System.Security.Cryptography;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>What a client says of itself in a hello, and what it must remember for that.</summary>
    internal sealed class Identity
    {
        private const int ProtocolVersion = 1;

        private readonly Credential credential;
        private readonly byte[]? schema;

        /// <summary>With the attempt, it keeps an abandoned login from replacing a later one.</summary>
        private readonly ulong clientId;

        private readonly ByteBuffer subscriptions = new();
        private (long Tick, long Index)? bookmark;
        private long attempt;

        public Identity(Credential credential, byte[]? schema)
        {
            (this.credential, this.schema) = (credential, schema);
            Span<byte> random = stackalloc byte[8];
            RandomNumberGenerator.Fill(random);
            clientId = BinaryPrimitives.ReadUInt64LittleEndian(random);
        }

        /// <summary><c>Hello.additions</c>: nudges, patches, bodies and moves.</summary>
        private static ReadOnlySpan<byte> Additions => new byte[] { 1, 2, 3, 4 };

        /// <summary>The latest, also after its login has ended.</summary>
        public Welcome? Welcome { get; private set; }

        /// <summary>Whether there is a login to resume.</summary>
        public bool HasLogin { get; private set; }

        public bool HasBookmark => bookmark != null;

        public Welcome ReadWelcome(Reader message)
        {
            Welcome = new Welcome(message, Welcome);
            HasLogin = true;
            return Welcome;
        }

        public Welcome ReadUpgrade(Reader message) =>
            Welcome = new Welcome(Welcome ?? throw new InvalidDataException("an upgrade came before the welcome"), message);

        /// <summary>With it, a resume goes on with the next publication.</summary>
        public void ReadBookmark(Reader message)
        {
            bookmark = (Fields.Number(message, 1), Fields.Number(message, 2));
            Reader changed = Fields.Nested(message, 3);
            if (!changed.IsDone) subscriptions.Set(changed.Rest);
        }

        public void ForgetLogin()
        {
            (HasLogin, bookmark) = (false, null);
            subscriptions.Clear();
        }

        /// <summary>A guest and a resume need no <paramref name="token"/>. A move has its ticket in place of the bookmark.</summary>
        public void WriteHello(Writer message, string? token, byte[]? ticket = null)
        {
            int hello = message.Begin(1);
            message.Number(1, ProtocolVersion);
            if (HasLogin) message.Bytes(4, Welcome!.ResumeToken);
            else if (credential.FetchToken != null) message.Text(3, token ?? "");
            else WriteGuest(message);
            message.Fixed64(5, clientId);
            message.Number(6, ++attempt);
            if (HasBookmark && ticket == null) WriteBookmark(message, 7);
            message.Bytes(8, schema);
            message.Bytes(9, Additions);
            message.Bytes(10, ticket);
            message.End(hello);
        }

        /// <summary>Writes an empty one if there is none.</summary>
        public void WriteBookmark(Writer message, int field)
        {
            int start = message.Begin(field);
            message.Number(1, bookmark?.Tick ?? 0);
            message.Number(2, bookmark?.Index ?? 0);
            message.Bytes(3, subscriptions.Span);
            message.End(start);
        }

        private void WriteGuest(Writer message)
        {
            int start = message.Begin(2);
            message.Text(1, credential.GuestName);
            message.Text(2, Welcome?.GuestSecret ?? credential.GuestSecret ?? "");
            message.End(start);
        }
    }
}
