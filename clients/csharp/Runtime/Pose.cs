#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>A place and a heading, from which the places on a carrier count.</summary>
    public readonly struct Pose
    {
        internal const double FullTurn = 2 * Math.PI;

        /// <summary>The pose with this place and this heading.</summary>
        public Pose(Point position, double heading) => (Position, Heading) = (position, heading);

        /// <summary>Where it is in the world.</summary>
        public Point Position { get; }

        /// <summary>Which way it faces, in radians from x toward y.</summary>
        public double Heading { get; }

        /// <summary>The place in the world that is so far ahead of this, a quarter turn on from that, and above it.</summary>
        public Point PlaceOf(Point offset)
        {
            var (sin, cos) = (Math.Sin(Heading), Math.Cos(Heading));
            return new Point(
                Position.X + offset.X * cos - offset.Y * sin, Position.Y + offset.X * sin + offset.Y * cos, Position.Z + offset.Z);
        }

        /// <summary>The offset that a place in the world has from this.</summary>
        public Point OffsetOf(Point place) =>
            new Pose(default, -Heading).PlaceOf(new Point(place.X - Position.X, place.Y - Position.Y, place.Z - Position.Z));

        /// <summary>It turns the shorter way round.</summary>
        internal Pose Toward(Pose to, double share)
        {
            double turn = (to.Heading - Heading + 1.5 * FullTurn) % FullTurn - FullTurn / 2;
            return new Pose(Position.Toward(to.Position, share), (Heading + turn * share + FullTurn) % FullTurn);
        }
    }
}
