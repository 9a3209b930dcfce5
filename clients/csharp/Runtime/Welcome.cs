#nullable enable

using System.IO;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>Who the player is, and the world's rules.</summary>
    public sealed class Welcome
    {
        internal Welcome(Reader message, Welcome? earlier)
        {
            Reader id = Fields.Nested(message, 2);
            if (id.Rest.Length != EntityId.Size) throw new InvalidDataException("the welcome names no entity");
            Id = new EntityId(id.Rest);
            Key = Fields.Text(message, 3);
            ResumeToken = Fields.Nested(message, 4).Rest.ToArray();
            Rules = new Rules(Fields.Nested(message, 5));
            Limits = Limits.Read(Fields.Nested(message, 6));
            string secret = Fields.Text(message, 7);
            GuestSecret = secret.Length > 0 ? secret : earlier?.GuestSecret;
            Translation = Fields.Nested(message, 8).Rest.ToArray();
        }

        /// <summary>The same login, after an <c>Upgrade</c>.</summary>
        internal Welcome(Welcome earlier, Reader upgrade)
        {
            (Id, Key, GuestSecret) = (earlier.Id, earlier.Key, earlier.GuestSecret);
            (ResumeToken, Limits) = (earlier.ResumeToken, earlier.Limits);
            Rules = new Rules(Fields.Nested(upgrade, 1));
            Translation = Fields.Nested(upgrade, 2).Rest.ToArray();
        }

        /// <summary>The id of the player's entity.</summary>
        public EntityId Id { get; }

        /// <summary>The player's key.</summary>
        public string Key { get; }

        /// <summary>The facts of the world that a client needs.</summary>
        public Rules Rules { get; }

        /// <summary>For a guest: what to store, and to give to <see cref="Credential.Guest"/> next time.</summary>
        public string? GuestSecret { get; }

        /// <summary>How generated code of an earlier release reads this world's types.</summary>
        internal byte[] Translation { get; }

        internal byte[] ResumeToken { get; }

        internal Limits Limits { get; }
    }

    /// <summary>The facts of a world that a client needs. Lengths are in the game's units.</summary>
    public sealed class Rules
    {
        internal Rules(Reader message)
        {
            Name = Fields.Text(message, 1);
            Version = (uint)Fields.Number(message, 2);
            Width = (int)Fields.Number(message, 3);
            Height = (int)Fields.Number(message, 4);
            TickRate = (int)Fields.Number(message, 5);
            ViewRadius = (int)Fields.Number(message, 6);
            PositionTolerance = (int)Fields.Number(message, 7);
            MaxStep = (int)Fields.Number(message, 8);
            InputDelayTicks = (int)Fields.Number(message, 9);
        }

        /// <summary>The game's name.</summary>
        public string Name { get; }

        /// <summary>The game's version.</summary>
        public uint Version { get; }

        /// <summary>The world's width.</summary>
        public int Width { get; }

        /// <summary>The world's height.</summary>
        public int Height { get; }

        /// <summary>Ticks a second.</summary>
        public int TickRate { get; }

        /// <summary>How far a client sees.</summary>
        public int ViewRadius { get; }

        /// <summary>How far the position of another entity may be off.</summary>
        public int PositionTolerance { get; }

        /// <summary>How far an entity can move in a tick.</summary>
        public int MaxStep { get; }

        /// <summary>How long the world holds each input back, to absorb jitter.</summary>
        public int InputDelayTicks { get; }
    }
}
