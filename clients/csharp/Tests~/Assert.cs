using System;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace Gamegrid.Tests
{
    internal static class Assert
    {
        public static void That(bool holds, string what = "the condition")
        {
            if (!holds) throw new InvalidOperationException($"{what} does not hold");
        }

        /// <summary>Compares them as JSON, so lists and numbers of different types can be equal.</summary>
        public static void Equal(object? actual, object? expected, string what = "it")
        {
            JsonNode? Parse(object? value) => JsonNode.Parse(JsonSerializer.Serialize(value));
            if (!JsonNode.DeepEquals(Parse(actual), Parse(expected)))
                throw new InvalidOperationException($"{what} is {Parse(actual)?.ToJsonString()}, and not {Parse(expected)?.ToJsonString()}");
        }

        public static void Throws<T>(Action action, string what = "it")
            where T : Exception
        {
            try { action(); }
            catch (T) { return; }
            throw new InvalidOperationException($"{what} does not throw {typeof(T).Name}");
        }
    }
}
