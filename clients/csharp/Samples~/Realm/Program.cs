using System;
using System.Collections.Concurrent;
using System.Threading;
using Gamegrid;
using Gamegrid.Generated;

// Plays realm by typed commands. Its loop is that of any engine: poll, act, and wait for the next frame.

const int FrameMs = 16;

if (args.Length < 2)
{
    Console.Error.WriteLine("usage: Realm NAME URL...");
    return 2;
}
using var game = new GameClient(new ClientOptions(Credential.Guest(args[0]), args[1..]));
Client client = game.Client;
var hero = new Realm.Hero(game);

// Reading a line blocks, and the client belongs to this thread.
var lines = new ConcurrentQueue<string>();
new Thread(() =>
{
    while (Console.ReadLine() is { } line) lines.Enqueue(line);
    lines.Enqueue("quit");
}) { IsBackground = true }.Start();

for (; client.Closure == null; Thread.Sleep(FrameMs))
{
    client.Poll();
    while (client.Me != null && lines.TryDequeue(out string? line)) hero.Obey(line);
}
Console.WriteLine(client.Closure.Message);
return client.Closure.Reason == CloseReason.LoggedOut ? 0 : 1;
