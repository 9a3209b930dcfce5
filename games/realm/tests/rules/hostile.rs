//! Tests check for overflow, as the release build does, and fail on any panic.

use gamegrid::Tick;
use gamegrid_realm::{
    Goods, Item,
    wire::{COMMAND, Channel, Command},
};

use crate::scene::{Scene, field, id};

#[test]
fn no_command_with_extreme_values_makes_a_step_panic() {
    const PLAYERS: [&str; 3] = ["ada", "bob", "cy"];
    let (mut world, mut random) = (field(&PLAYERS), fastrand::Rng::with_seed(13));
    for _ in 0..1_500 {
        let targets: Vec<_> = world.entities().iter().map(|it| it.id).collect();
        let [x, y] = [(); 2].map(|()| [i32::MIN, -1, 0, 3_200, 600, i32::MAX][random.usize(..6)]);
        let [give, want] = [(); 2].map(|()| {
            let amount = [0, 1, u64::MAX][random.usize(..3)];
            Goods { gold: amount, potions: amount, ..Goods::NONE }
        });
        let text = ["", "\0", "a/b", "𝄞"][random.usize(..4)].repeat(random.usize(..200));
        let [player, other] = [(); 2].map(|()| PLAYERS[random.usize(..3)]);
        let command = match random.u8(..12) {
            0 => Command::Go { x, y },
            1 | 2 => Command::Use { target: random.choice(targets).unwrap(), x, y },
            3 => Command::Offer { to: id(other), give, want },
            4 => Command::Accept { number: world.sheet(player).trade.map_or(0, |it| it.number) },
            5 => Command::Cancel,
            6 => Command::Say { channel: Channel::Party, text },
            7 => Command::Party { name: Some(text) },
            8 => Command::Rename { name: text },
            9 => Command::Buy { item: Item::Sword },
            10 => Command::Drink,
            _ => Command::Cleave,
        };
        let seen = [0, 1, Tick::MAX][random.usize(..3)];
        world.input_seen_at(player, COMMAND.encode(&command), seen);
        world.run(random.u64(..4));
        world.run_until(20, |world| PLAYERS.iter().all(|key| !world.view(key).is_empty()));
    }
    world.audited();
}
