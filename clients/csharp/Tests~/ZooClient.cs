using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text;
using System.Text.RegularExpressions;
using Gamegrid.Typed;

namespace Gamegrid.Tests
{
    /// <summary>
    /// Prints what generated code reads of the messages on standard input.
    /// engine/schema/tests/schema/languages.rs runs and judges it.
    /// </summary>
    internal static class ZooClient
    {
        public static int Run(string release)
        {
            var peer = new Peer("");
            var options = new ClientOptions(Credential.Guest(""), "ws://unused") { OpenSocket = _ => peer, NowMs = () => 0 };
            if (release == "earlier")
            {
                using var earlier = new Earlier.GameClient(options);
                return Play(earlier, peer, earlier.Parts.Zoo, earlier.Inputs.Echo, earlier.Emits.Act, earlier.Topics.News);
            }
            using var later = new Later.GameClient(options);
            return Play(later, peer, later.Parts.Zoo, later.Inputs.Echo, later.Emits.Act, later.Topics.News);
        }

        private static int Play<TZoo, TAct, TNews>(
            TypedClient game, Peer peer, PartType<TZoo> zoo, InputType<TZoo> echo, EmitType<TAct> act, TopicType<TNews> news)
        {
            using var output = new StreamWriter(Console.OpenStandardOutput()) { NewLine = "\n" };
            void Print(string word, object? value) => Describe(output, word, "", value);
            game.Client.Error += exception => Environment.FailFast(exception.ToString());
            act.Received += (value, _) => Print("emit", value);
            news.Received += (value, subtopic) => Print(subtopic == "local" ? "news" : "stray", value);
            zoo.Changed += (_, value) => PrintChanges(output, "", value);
            while (Console.ReadLine() is { } line)
            {
                peer.Unread.Enqueue(Convert.FromHexString(line));
                game.Poll();
                TZoo value = zoo.Of(game.Client.Me)!;
                Print("part", value);
                output.WriteLine($"input  {Hex(echo.Encode(value))}\nend");
            }
            return 0;
        }

        private static void Describe(TextWriter output, string word, string path, object? value)
        {
            output.WriteLine($"{word} {path} {TextOf(value)}");
            foreach ((string name, object? member, _) in Members(value)) Describe(output, word, $"{path}/{name}", member);
        }

        private static void PrintChanges(TextWriter output, string path, object? value)
        {
            var changed = Members(value).Where(it => it.Changed).Select(it => (it.Name, it.Value)).ToList();
            changed.AddRange(ChangedKeys(value).Except(changed.Select(it => it.Name)).Select(name => (name, (object?)null)).ToList());
            if (changed.Count == 0) output.WriteLine($"changed {path} ");
            foreach ((string name, object? member) in changed) PrintChanges(output, $"{path}/{name}", member);
        }

        private static IEnumerable<string> ChangedKeys(object? value) =>
            (value?.GetType().GetProperty("Changed")?.GetValue(value) as IEnumerable)?.Cast<object>().Select(TextOf)
            ?? Enumerable.Empty<string>();

        private static IEnumerable<(string Name, object? Value, bool Changed)> Members(object? value)
        {
            var keys = ChangedKeys(value).ToHashSet();
            (string, object?, bool) Item(object key, object? item) => (TextOf(key), item, keys.Contains(TextOf(key)));
            bool IsFlag(FieldInfo field) => field.Name.EndsWith("Changed", StringComparison.Ordinal);
            return value switch
            {
                null or string or byte[] or ValueType => Enumerable.Empty<(string, object?, bool)>(),
                IDictionary map => map.Keys.Cast<object>().Select(key => Item(key, map[key])),
                IList list => list.Cast<object?>().Select((item, slot) => Item(slot, item)),
                _ => value.GetType().GetFields().Where(field => !IsFlag(field)).Select(field => (
                    Regex.IsMatch(field.Name, @"^Item\d$") ? $"{field.Name[^1] - '1'}" : field.Name.ToLowerInvariant(),
                    field.GetValue(value),
                    (bool)value.GetType().GetField(field.Name + "Changed")!.GetValue(value)!)),
            };
        }

        private static string TextOf(object? value) => value switch
        {
            null => "null",
            bool flag => flag ? "true" : "false",
            string or Enum or EntityId => Hex(Encoding.UTF8.GetBytes(value.ToString()!)),
            byte[] bytes => "x" + Hex(bytes),
            float number => TextOf((double)number),
            double number when BitConverter.DoubleToInt64Bits(number) is var bits && bits != BitConverter.DoubleToInt64Bits((int)number) => $"f{bits:x16}",
            IFormattable number => number.ToString(null, CultureInfo.InvariantCulture),
            _ when value.GetType().BaseType is { IsAbstract: true } union => value.GetType().Name[union.Name.Length..],
            _ => "*",
        };

        private static string Hex(ReadOnlySpan<byte> bytes) => Convert.ToHexString(bytes).ToLowerInvariant();
    }
}
