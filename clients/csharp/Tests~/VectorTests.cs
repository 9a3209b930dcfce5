using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using System.Text.Json.Nodes;
using Gamegrid.Wire;
using static Gamegrid.Tests.Messages;

namespace Gamegrid.Tests
{
    /// <summary>The client against the vectors that all clients share.</summary>
    internal static class VectorTests
    {
        private static readonly JsonNode Vectors = Load("vectors.json"), Dense = Load("dense.json");
        private static readonly List<JsonNode> Streams =
            new[] { Vectors, Dense, Load("bodies.json") }.SelectMany(file => Items(file["streams"])).ToList();

        public static void EveryStreamDecodesToItsViews()
        {
            foreach (JsonNode stream in Streams)
            {
                var session = new Session(Credential.Guest(""));
                foreach (JsonNode step in Items(stream["steps"]))
                {
                    session.Receive(Bytes(step["message"]), 0);
                    var entities = session.View.Entities.Values.OrderBy(it => it.Id.ToString(), StringComparer.Ordinal);
                    Assert.Equal($"{session.View.Tick}", step["tick"]);
                    Assert.Equal(entities.Select(Describe), step["entities"], $"{stream["name"]}, tick {step["tick"]}");
                }
            }
        }

        public static void MalformedRecordsAreRefused()
        {
            foreach (JsonNode malformed in Items(Vectors["malformed"]))
            {
                byte[] message = Join(Messages.Welcome, Update(1, Bytes(malformed["entities"])));
                var session = new Session(Credential.Guest(""));
                Assert.Throws<InvalidDataException>(() => session.Receive(message, 0), $"{malformed["name"]}");
            }
        }

        public static void MalformedNudgesAndPatchesAreRefused()
        {
            foreach (JsonNode malformed in Items(Dense["malformed"]))
            {
                var (session, messages) = (new Session(Credential.Guest("")), Items(malformed["messages"]).ConvertAll(Bytes));
                messages.SkipLast(1).ToList().ForEach(message => session.Receive(message, 0));
                Assert.Throws<InvalidDataException>(() => session.Receive(messages[^1], 0), $"{malformed["name"]}");
            }
        }

        public static void MutatedMessagesAreReadOrRefusedAndBreakNothing()
        {
            var streams = Streams.Select(it => Items(it["steps"]).Select(step => Bytes(step["message"])).ToList()).ToList();
            var (random, refused) = (new Random(1), 0);
            for (int round = 0; round < 10_000; round++)
            {
                var session = new Session(Credential.Guest(""));
                try
                {
                    foreach (byte[] message in streams[round % streams.Count].Select(it => it.ToArray()))
                    {
                        if (message.Length > 0 && random.Next(3) == 0) message[random.Next(message.Length)] = (byte)random.Next(256);
                        session.Receive(message, round);
                        session.Poll(round);
                        Assert.That(session.View.Entities.Values.All(it => double.IsFinite(it.PositionAt(round).X)));
                    }
                }
                catch (InvalidDataException)
                {
                    refused++;
                }
            }
            Assert.That(refused is > 1000 and < 9000, $"a mix of outcomes, with {refused} refused,");
        }

        public static void InputsAreEncodedAsTheVectorsSay()
        {
            var session = new Session(Credential.Guest(""));
            session.Receive(Messages.Welcome, 0);
            List<JsonNode> inputs = Items(Vectors["inputs"]);
            foreach (JsonNode input in inputs) session.Send(Bytes(input["payload"]), 0, new SendOptions { Kind = (uint)input["kind"]! });
            Assert.Equal(Each(session.Poll(0).ToArray(), 2).Select(it => Hex(it)), inputs.Select(it => it["encoded"]));
        }

        public static void EverySessionGoesAsItsVectorSays()
        {
            foreach (JsonNode vector in Items(Load("sessions.json")))
            {
                var player = new Player(vector);
                foreach (JsonNode step in Items(vector["steps"]))
                {
                    Dictionary<string, object> seen = player.Take(step);
                    foreach ((string name, JsonNode? wanted) in step["expect"]!.AsObject())
                    {
                        string what = $"{vector["name"]}: {name} in {step.ToJsonString()}";
                        if (wanted is not JsonObject) Assert.Equal(seen[name], wanted, what);
                        else Assert.Equal(seen[name], Math.Clamp((double)seen[name], (double)wanted["min"]!, (double)wanted["max"]!), what);
                    }
                }
            }
        }

        private static object Describe(Entity entity) => new
        {
            id = entity.Id.ToString(),
            position = new[] { entity.Position.X, entity.Position.Y, entity.Position.Z },
            parts = Enumerable.Range(0, 256).Select(number => (byte)number).Where(entity.HasPart)
                .ToDictionary(number => $"{number}", number => Hex(entity.Part(number))),
        };

        private static JsonNode Load(string name) =>
            JsonNode.Parse(File.ReadAllText(Path.Combine(AppContext.BaseDirectory, "../../../../..", name)))!;

        private static List<JsonNode> Items(JsonNode? list)
        {
            Assert.That(list!.AsArray().Count > 0);
            return list.AsArray().Select(item => item!).ToList();
        }

        private static byte[] Bytes(JsonNode? hex) => Convert.FromHexString((string?)hex ?? "");

        private sealed class Player
        {
            private readonly Session session;
            private readonly string? token;
            private long acknowledged, lostInputs;
            private bool hasEnded;

            public Player(JsonNode vector)
            {
                token = (string?)vector["token"];
                session = new Session(
                    token != null ? Credential.Token(token) : Credential.Guest((string)vector["guest"]!, (string?)vector["secret"]));
            }

            /// <summary>Returns what came of the step.</summary>
            public Dictionary<string, object> Take(JsonNode step)
            {
                var (nowMs, bytes, hello) = ((double)step["at_ms"]!, Bytes(step["bytes"]), Join());
                switch ((string)step["do"]!)
                {
                    case "open": (hello, acknowledged) = (BytesOf(session.Hello(token).ToArray(), 1), 0); break;
                    case "receive": session.Receive(bytes, nowMs).ForEach(Note); break;
                    case "input": session.Send(bytes, nowMs); break;
                    case "logout": session.IsLeaving = true; break;
                }
                var sent = new List<byte[]>();
                while (session.Poll(nowMs) is { IsEmpty: false } message) sent.Add(message.ToArray());
                acknowledged = sent.Select(it => NumberOf(it, 3)).Append(acknowledged).Max();
                byte[] bookmark = BytesOf(hello, 7);
                return new()
                {
                    ["token"] = Encoding.UTF8.GetString(BytesOf(hello, 3)),
                    ["guest"] = Encoding.UTF8.GetString(BytesOf(hello, 2, 1)),
                    ["secret"] = Encoding.UTF8.GetString(BytesOf(hello, 2, 2)),
                    ["resume_token"] = Hex(BytesOf(hello, 4)),
                    ["attempt"] = NumberOf(hello, 6),
                    ["bookmark"] = new object[] { NumberOf(bookmark, 1), NumberOf(bookmark, 2), Hex(BytesOf(bookmark, 3)) },
                    ["inputs"] = sent.SelectMany(it => Each(it, 2)).Select(it => new object[] { NumberOf(it, 1), Hex(BytesOf(it, 2)) }),
                    ["logout"] = sent.Any(it => NumberOf(it, 5) != 0),
                    ["acknowledged"] = (double)acknowledged,
                    ["pending"] = session.Outbox.Last - session.Outbox.Committed,
                    ["lost_inputs"] = lostInputs,
                    ["ended"] = hasEnded,
                    ["round_trip_ms"] = session.Clock.RoundTripMs,
                    ["render_tick"] = session.Clock.RenderTick(nowMs),
                    ["input_tick"] = (long)session.Clock.ArrivalTick(nowMs) + 1,
                };
            }

            private void Note(Event it)
            {
                if (it.Kind == EventKind.Expired) lostInputs += it.Number;
                if (it.Subject is Farewell farewell) hasEnded = !farewell.Retry;
            }
        }
    }
}
