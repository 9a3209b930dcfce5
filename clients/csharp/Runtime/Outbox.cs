#nullable enable

using System;
using System.Collections.Generic;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>Numbers inputs, keeps them until they are committed, and sends them within the limits.</summary>
    internal sealed class Outbox
    {
        /// <summary>More uncommitted inputs than this are refused.</summary>
        public const int MaxQueuedInputs = 1024;

        /// <summary>More than the bytes around an input's payload, and more than those around a message's inputs.</summary>
        private const int FramingBytes = 64;

        private readonly List<Input> queue = new();
        private readonly Stack<Input> spare = new();

        /// <summary>How many at the head of the queue went out on this connection.</summary>
        private int sent;

        private double allowance;
        private double refilledMs = double.NegativeInfinity;

        /// <summary>The number of the last input.</summary>
        public long Last { get; private set; }

        /// <summary>The number of the last input of earlier logins. On the wire, each login counts from 1.</summary>
        public long Base { get; private set; }

        public long Committed => Last - queue.Count;

        public bool IsEmpty => queue.Count == 0;

        public bool HasUnsent => sent < queue.Count;

        /// <summary>Adds an input for the caller to fill in, unless there are too many.</summary>
        public Input? Push()
        {
            if (queue.Count >= MaxQueuedInputs) return null;
            Input input = spare.Count > 0 ? spare.Pop() : new Input();
            input.Seq = ++Last - Base;
            queue.Add(input);
            return input;
        }

        public void Commit(long through)
        {
            int count = (int)Math.Clamp(through - Committed, 0, queue.Count);
            for (int index = 0; index < count; index++) spare.Push(queue[index]);
            queue.RemoveRange(0, count);
            sent = Math.Max(0, sent - count);
        }

        /// <summary>The login has ended. Drops the inputs that are not committed, and returns how many.</summary>
        public int Expire()
        {
            int lost = queue.Count;
            Commit(Base = Last);
            return lost;
        }

        /// <summary>A new connection has got none of them.</summary>
        public void Restart() => sent = 0;

        /// <summary>Writes the inputs of the next message.</summary>
        public void Write(Writer message, Limits limits, double nowMs)
        {
            double rate = Math.Max(1, limits.MaxInputsPerSecond);
            allowance = Math.Min(rate, allowance + rate * (nowMs - refilledMs) / 1000);
            refilledMs = nowMs;
            long bytes = FramingBytes;
            for (int first = sent; sent < Math.Min(queue.Count, limits.MaxPendingInputs) && allowance >= 1; allowance--)
            {
                bytes += queue[sent].Payload.Length + FramingBytes;
                if (bytes > limits.MaxMessageBytes && sent > first) break;
                queue[sent++].Write(message);
            }
        }

        public sealed class Input
        {
            public readonly ByteBuffer Payload = new();
            public long Seq, Tick, SeenTick;
            public uint Kind, SentMillis;

            public void Write(Writer message)
            {
                int start = message.Begin(2);
                message.Number(1, Seq);
                message.Bytes(2, Payload.Span);
                message.Number(3, Tick);
                message.Number(4, SeenTick);
                message.Number(5, Kind);
                message.Number(6, SentMillis);
                message.End(start);
            }
        }
    }
}
