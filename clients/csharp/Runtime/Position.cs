#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>A place in the world as the server has it, in the game's whole units.</summary>
    public readonly struct Position : IEquatable<Position>
    {
        /// <summary>The place with these coordinates.</summary>
        public Position(int x, int y, int z = 0) => (X, Y, Z) = (x, y, z);

        /// <summary>Along the world's width.</summary>
        public int X { get; }

        /// <summary>Along the world's height.</summary>
        public int Y { get; }

        /// <summary>Up.</summary>
        public int Z { get; }

        /// <summary>Adds along each axis, and wraps as the gateway does.</summary>
        public static Position operator +(Position left, Position right) =>
            unchecked(new Position(left.X + right.X, left.Y + right.Y, left.Z + right.Z));

        /// <summary>Whether they are equal.</summary>
        public static bool operator ==(Position left, Position right) => left.Equals(right);

        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Position left, Position right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(Position other) => X == other.X && Y == other.Y && Z == other.Z;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Position other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => HashCode.Combine(X, Y, Z);

        /// <inheritdoc/>
        public override string ToString() => $"({X}, {Y}, {Z})";
    }

    /// <summary>A place to draw at, in the game's units with fractions.</summary>
    public readonly struct Point
    {
        /// <summary>The place with these coordinates.</summary>
        public Point(double x, double y, double z = 0) => (X, Y, Z) = (x, y, z);

        /// <summary>Along the world's width.</summary>
        public double X { get; }

        /// <summary>Along the world's height.</summary>
        public double Y { get; }

        /// <summary>Up.</summary>
        public double Z { get; }

        /// <summary>The same place.</summary>
        public static implicit operator Point(Position position) => new(position.X, position.Y, position.Z);

        /// <summary>How far away <paramref name="other"/> is, leaving out the height.</summary>
        public double DistanceTo(Point other) =>
            Math.Sqrt((other.X - X) * (other.X - X) + (other.Y - Y) * (other.Y - Y));

        /// <inheritdoc/>
        public override string ToString() => $"({X}, {Y}, {Z})";

        internal Point Toward(Point to, double share) =>
            new(X + (to.X - X) * share, Y + (to.Y - Y) * share, Z + (to.Z - Z) * share);
    }
}
