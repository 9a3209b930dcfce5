#nullable enable

using System;
using System.Collections.Generic;
using System.IO;
using Gamegrid.Wire;

namespace Gamegrid
{
    /// <summary>Decodes <c>Update.entities</c>. The format is in docs/protocol.md, under "Entities".</summary>
    internal sealed class View
    {
        private const int KindMask = 0x03, Enter = 1, Leave = 2, Gone = 3;
        private const int Plane = 0x04, Height = 0x08, Age = 0x10, Parts = 0x20, Jump = 0x40, Extra = 0x80;
        private const int Turns = 1, Attaches = 2, Detaches = 3;
        private const int MaxHandles = 65_536;

        /// <summary>What a patch adds to the count of parts.</summary>
        private const uint Patch = 512;

        private readonly Dictionary<uint, Entity> handles = new();
        private readonly ByteBuffer scratch = new();

        /// <summary>Out of view, but still in the picture of a client that draws a little in the past.</summary>
        private readonly Queue<Entity> departed = new();

        /// <summary>What an update that names no layer is on.</summary>
        private uint impliedLayer;

        public Dictionary<EntityId, Entity> Entities { get; } = new();

        public long Tick { get; private set; }

        /// <summary>How many it has applied.</summary>
        public long Updates { get; private set; }

        public uint Layer { get; private set; }

        /// <summary>A new connection has its own handles. The picture stays as it is until its first update.</summary>
        public void Restart()
        {
            handles.Clear();
            foreach (Entity entity in Entities.Values) entity.IsStale = true;
            impliedLayer = 0;
        }

        public void Apply(Update update, List<Event> events)
        {
            if (update.Tick < Tick) departed.Clear();
            Tick = update.Tick;
            Layer = impliedLayer = update.Layer ?? impliedLayer;
            Nudges.Apply(update.Nudges, Tick, handles, events);
            for (Reader reader = update.Entities; !reader.IsDone;) events.Add(ReadRecord(ref reader));
            if (update.IsComplete)
            {
                foreach (Entity entity in new List<Entity>(Entities.Values))
                    if (entity.IsStale) events.Add(Remove(entity, EventKind.Left));
            }
            Updates++;
            foreach (Entity entity in handles.Values) entity.Advance(this);
            while (departed.Count > 0 && Tick - departed.Peek().LeftTick >= History.Updates) departed.Dequeue();
        }

        /// <summary>Lists what was in view at <paramref name="tick"/>.</summary>
        public void At(double tick, List<Entity> into)
        {
            into.Clear();
            foreach (Entity entity in Entities.Values)
                if (entity.EnteredTick <= tick) into.Add(entity);
            foreach (Entity entity in departed)
                if (entity.EnteredTick <= tick && tick < entity.LeftTick) into.Add(entity);
        }

        private Event ReadRecord(ref Reader reader)
        {
            uint handle = reader.Varint();
            int flags = reader.Byte(), kind = flags & KindMask;
            if (handle >= MaxHandles || handles.TryGetValue(handle, out Entity? entity) == (kind == Enter))
                throw new InvalidDataException($"a record has the wrong handle {handle}");
            bool isNew = false;
            if (kind == Enter) handles[handle] = entity = Admit(new EntityId(reader.Bytes(EntityId.Size)), out isNew);
            if ((flags & (Plane | Height | Age)) != 0) entity.Track = ReadTrack(ref reader, flags, entity.Track);
            if ((flags & Parts) != 0) ReadParts(ref reader, entity);
            if ((flags & Jump) != 0) entity.Jumped = true;
            if ((flags & Extra) != 0) ReadBody(new Reader(reader.Bytes(reader.Varint())), entity);
            if (kind != Leave && kind != Gone) return new Event(isNew ? EventKind.Entered : EventKind.Updated, entity);
            handles.Remove(handle);
            return Remove(entity, kind == Gone ? EventKind.Gone : EventKind.Left);
        }

        private Track ReadTrack(ref Reader reader, int flags, Track track)
        {
            Span<int> plane = stackalloc int[4], height = stackalloc int[2];
            for (int index = 0; index < 4; index++) plane[index] = (flags & Plane) != 0 ? reader.SignedVarint() : 0;
            for (int index = 0; index < 2; index++) height[index] = (flags & Height) != 0 ? reader.SignedVarint() : 0;
            int age = (flags & Age) != 0 ? reader.SignedVarint() : 0;
            return track.Corrected(
                Tick - age, new Position(plane[0], plane[1], height[0]), new Position(plane[2], plane[3], height[1]));
        }

        private void ReadParts(ref Reader reader, Entity entity)
        {
            uint count = reader.Varint(), patches = count / Patch;
            for (uint left = count % Patch + patches; left > 0; left--)
            {
                byte number = reader.Byte();
                uint size = reader.Varint();
                if (size == 0) entity.RemovePart(number);
                else if (left > patches) entity.ChangePart(number).Set(reader.Bytes(size - 1));
                else Patches.Apply(entity, number, new Reader(reader.Bytes(size - 1)), scratch);
            }
        }

        private static void ReadBody(Reader reader, Entity entity)
        {
            int change = reader.IsDone ? 0 : reader.Byte();
            if (change is not (Turns or Attaches or Detaches)) return;
            entity.Turn = unchecked((ushort)reader.Varint());
            if (change == Attaches) entity.CarrierId = new EntityId(reader.Bytes(EntityId.Size));
            if (change == Detaches) entity.CarrierId = null;
        }

        private Entity Admit(EntityId id, out bool isNew)
        {
            isNew = !Entities.TryGetValue(id, out Entity? entity);
            if (isNew) return Entities[id] = new Entity(id, Tick);
            if (!entity.IsStale) throw new InvalidDataException($"the entity {id} enters twice");
            entity.Reset();
            return entity;
        }

        private Event Remove(Entity entity, EventKind kind)
        {
            Entities.Remove(entity.Id);
            entity.LeftTick = Tick;
            departed.Enqueue(entity);
            return new Event(kind, entity);
        }
    }
}
