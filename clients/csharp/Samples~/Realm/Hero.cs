using System;
using System.Linq;
using Gamegrid;
using Gamegrid.Generated;

namespace Realm
{
    /// <summary>Tells what happens to the player, and turns lines of text into the game's commands.</summary>
    internal sealed class Hero
    {
        private const string Help = "commands: go DX DY, follow, offer GOLD, accept, say TEXT, quit";

        private readonly GameClient game;
        private readonly Client client;
        private Trade? trade;

        public Hero(GameClient game)
        {
            (this.game, client) = (game, game.Client);
            client.Welcomed += (welcome, resumed) => Console.WriteLine(resumed ? "resumed" : $"joined as {welcome.Key}; {Help}");
            client.Reconnecting += why => Console.WriteLine($"reconnecting: {why.Message}");
            client.Entered += entity =>
            {
                if (NameOf(entity) is { } name) Console.WriteLine($"you see {name}");
            };
            game.Parts.Sheet.Changed += (_, sheet) => Show(sheet);
            game.Topics.Chat.Received += (chat, _) => Console.WriteLine($"{chat.Name ?? "the realm"}: {chat.Text}");
        }

        public void Obey(string line)
        {
            Position here = client.Me!.Position;
            string[] words = line.Split(' ', 2, StringSplitOptions.TrimEntries), numbers = words[^1].Split(' ');
            switch (words[0])
            {
                case "go" when int.TryParse(numbers[0], out int dx) && int.TryParse(numbers[^1], out int dy):
                    Send(new CommandGo { X = here.X + dx, Y = here.Y + dy });
                    break;
                case "follow" when NearestPlayer() is { } other:
                    Send(new CommandGo { X = other.Position.X, Y = other.Position.Y });
                    break;
                case "offer" when ulong.TryParse(numbers[0], out ulong gold) && NearestPlayer() is { } other:
                    Send(new CommandOffer { To = other.Id, Give = { Gold = gold }, Want = { Potions = 1 } });
                    break;
                case "accept" when trade != null:
                    Send(new CommandAccept { Number = trade.Number });
                    break;
                case "say":
                    Send(new CommandSay { Channel = Channel.Global, Text = words[^1] });
                    break;
                case "quit":
                    client.Logout();
                    break;
                default:
                    Console.WriteLine($"you cannot do that here; {Help}");
                    break;
            }
        }

        private void Show(Sheet sheet)
        {
            trade = sheet.Trade;
            if (sheet.GoodsChanged) Console.WriteLine($"you have {Describe(sheet.Goods)}");
            if (sheet.BusyChanged) Console.WriteLine($"you {(sheet.Busy ? "set out from" : "stand at")} {client.Me?.Position}");
            if (sheet.TradeChanged && trade is { Paid: false })
                Console.WriteLine($"{trade.Proposer} offers {Describe(trade.Get)} for {Describe(trade.Give)}");
        }

        private void Send(Command command)
        {
            if (game.Inputs.Command.Send(command) == null) Console.WriteLine("you are not in the world: try again");
        }

        private Entity? NearestPlayer() =>
            client.Entities.Where(it => NameOf(it) != null).MinBy(it => ((Point)it.Position).DistanceTo(client.Me!.Position));

        /// <summary>Null for all but other players.</summary>
        private string? NameOf(Entity entity) =>
            entity != client.Me && game.Parts.Look.Of(entity) is LookPlayer player ? player.Name : null;

        private static string Describe(Goods goods) => $"gold {goods.Gold}, potions {goods.Potions}";
    }
}
