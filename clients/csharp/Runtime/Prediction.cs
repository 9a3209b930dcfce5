#nullable enable

using System;

namespace Gamegrid
{
    /// <summary>The game's movement over one tick, exactly as its server has it.</summary>
    /// <remarks>On the player's <see cref="Entity.Carrier"/>, move as if that stood still where the latest update has it.</remarks>
    /// <param name="from">Where the player is before the tick.</param>
    /// <param name="held">The latest input, for games whose inputs stay in force. Before the first it is the default.</param>
    /// <param name="fresh">The inputs of this very tick, for games in which each input is one move.</param>
    public delegate Position Movement<TInput>(Position from, TInput? held, ReadOnlySpan<TInput> fresh);

    /// <summary>
    /// Shows the player's own movement before the server confirms it. Each frame starts from the latest update and
    /// replays the inputs that it lacks, so whatever the server did differently is taken over with no further step.
    /// </summary>
    public sealed class Prediction<TInput>
    {
        /// <summary>Beyond this the round trip is too long to hide.</summary>
        private const int MaxPredictedTicks = 120;

        private readonly Client client;
        private readonly Movement<TInput> move;
        private readonly double snapDistance;
        private TInput[] inputs = new TInput[16];
        private SentInput[] sent = new SentInput[16];
        private int count;
        
        /// <summary>With the carrier that it was drawn on, and its offset there.</summary>
        private (Point Position, double Tick, Entity? Carrier, Point Offset)? shown;

        /// <summary>A correction of more than <paramref name="snapDistance"/>, such as a teleport, is shown as a jump.</summary>
        public Prediction(Client client, Movement<TInput> move, double snapDistance = double.PositiveInfinity) =>
            (this.client, this.move, this.snapDistance) = (client, move, snapDistance);

        /// <summary>
        /// Sends <paramref name="payload"/>, the encoding of <paramref name="input"/>, which is kept and so must not
        /// change. Returns whether the client took it.
        /// </summary>
        public bool Send(TInput input, ReadOnlySpan<byte> payload, SendOptions how = default)
        {
            if (client.Send(payload, how) is not { } taken) return false;
            // A rollback can undo any input that is not committed, and then the one before it is held again.
            Forget(Math.Max(0, CountThrough(Math.Min(client.Committed, client.Applied)) - 1));
            if (count == inputs.Length)
            {
                Array.Resize(ref inputs, 2 * count);
                Array.Resize(ref sent, 2 * count);
            }
            (inputs[count], sent[count]) = (input, taken);
            count++;
            return true;
        }

        /// <summary>
        /// Where the server will have the player after <paramref name="tick"/>, if nothing interferes and its carrier, if
        /// it has one, stands still.
        /// </summary>
        public Position? PositionAfter(long tick)
        {
            if (client.Me is not { } me) return null;
            Forget(CountThrough(client.FirstInput - 1));
            Position position = me.Position;
            int next = CountThrough(client.Applied);
            for (long step = client.Tick + 1; step <= Math.Min(tick, client.Tick + MaxPredictedTicks); step++)
            {
                int first = next;
                while (next < count && sent[next].Tick <= step) next++;
                position = move(position, next > 0 ? inputs[next - 1] : default, new ReadOnlySpan<TInput>(inputs, first, next - first));
            }
            return position;
        }

        /// <summary>Where to draw the player, or null before the first update. Call it once a frame.</summary>
        /// <remarks>
        /// The picture heads for the end of the newest tick that has an input, and takes one to two ticks to get
        /// there. So a key shows in the next frame, a stop never overshoots, steady movement is even, and a correction
        /// is a glide. A passenger is drawn on its carrier as that is at the render tick, so the deck does not slide.
        /// </remarks>
        public Point? Position()
        {
            double tick = client.ArrivalTick;
            long newest = (long)tick + 1;
            if (PositionAfter(newest) is not { } predicted) return null;
            var (carrier, renderTick) = (client.Me!.Carrier, client.RenderTick);
            Pose deck = carrier == null ? default : new Pose(carrier.PositionAt(renderTick), carrier.HeadingAt(renderTick));
            Point position = predicted;
            if (carrier != null) position = deck.PlaceOf(new Pose(carrier.Position, carrier.Heading).OffsetOf(predicted));
            if (shown is { } last)
            {
                Point from = carrier != null && last.Carrier == carrier ? deck.PlaceOf(last.Offset) : last.Position;
                double share = tick > last.Tick ? (tick - last.Tick) / (newest + 1 - last.Tick) : 0;
                if (from.DistanceTo(position) <= snapDistance) position = from.Toward(position, share);
            }
            shown = (position, tick, carrier, deck.OffsetOf(position));
            return position;
        }

        /// <summary>How many of the kept inputs have this number or a lower one.</summary>
        private int CountThrough(long seq)
        {
            int index = 0;
            while (index < count && sent[index].Seq <= seq) index++;
            return index;
        }

        private void Forget(int oldest)
        {
            count -= oldest;
            Array.Copy(inputs, oldest, inputs, 0, count);
            Array.Copy(sent, oldest, sent, 0, count);
        }
    }
}
