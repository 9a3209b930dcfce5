use gamegrid::Pos;
use gamegrid_realm::{
    Deed, Goods, Item, Player, SECOND, State, audit,
    bot::{Adventurer, Move, Sight},
    wire::{self, Command, Purchase},
};

use crate::scene::{Scene, World, field, id};

#[test]
fn an_approved_purchase_burns_gold_and_mints_the_item() {
    let mut world = field(&["ada"]);
    world.admin("ada", "grant 15");
    world.run(1);
    world.order("ada", Command::Buy { item: Item::Sword });
    world.order("ada", Command::Buy { item: Item::Sword });
    world.run(1);
    let [call] = &world.take_calls()[..] else { panic!("there is not one call") };
    let purchase = Purchase { player: "ada".into(), item: Item::Sword, gold: 60 };
    assert_eq!(
        (&*call.service, serde_json::from_slice(&call.payload).unwrap()),
        ("shop", purchase)
    );
    assert_eq!((world.player("ada").goods.gold, world.audited().held.gold), (5, 65));
    assert_eq!(world.sheet("ada").order, Some(Item::Sword));
    world.reply(call, Ok(b""));
    world.run(1);
    assert_eq!(world.player("ada").goods, Goods { gold: 5, swords: 1, ..Player::PURSE });
    assert_eq!(world.sheet("ada").order, None);
    assert_eq!(world.audited().books.burned, Goods::gold(60));
}

#[test]
fn an_error_from_the_shop_refunds_even_a_buyer_who_has_left() {
    let mut world = field(&["ada"]);
    world.order("ada", Command::Buy { item: Item::Potion });
    world.logout("ada");
    world.run(5);
    assert_eq!(world.player("ada").goods.gold, 40);
    let call = world.take_calls().remove(0);
    world.reply(&call, Err("out of stock"));
    world.run(5);
    assert_eq!(world.player("ada").goods, Player::PURSE);
    assert_eq!(world.audited().count(Deed::Refunded), 1);
}

#[test]
fn a_purchase_needs_a_shop_and_the_price() {
    let mut world = field(&["ada", "bob"]);
    world.put("bob", Pos::new(1_500, 100));
    world.order("ada", Command::Buy { item: Item::Sword });
    world.order("bob", Command::Buy { item: Item::Potion });
    world.run(1);
    assert_eq!(world.take_calls(), []);
}

#[test]
fn the_audit_notices_a_coin_from_nowhere() {
    let mut ada = field(&["ada"]).player("ada");
    ada.goods.gold += 1;
    assert!(!audit([State::Player(Box::new(ada))], []).is_balanced());
}

#[test]
fn bots_do_everything_and_the_books_always_balance() {
    use Deed::*;
    for seed in 1..=3 {
        let mut world = World::new();
        world.deliver_every(seed);
        play(&mut world, 40, 75 * SECOND, seed);
        let sum = world.audited();
        let fights = [Death, Drink, Cleave, MonsterSlain, BossRisen, BossSlain, Looted];
        let deals = [Traded, TradeCancelled, Bought, Refunded];
        let talk = [Login, Logout, LocalChat, PartyChat, GlobalChat, PartyJoined, Hid];
        let travel = [PortalTaken, DungeonEntered, DungeonLeft, Mounted];
        for deed in [&fights[..], &deals, &talk, &travel].concat() {
            assert!(sum.count(deed) > 0, "with seed {seed} there was no {deed:?}: {sum:?}");
        }
    }
}

/// Lets bots play, amid sudden deaths and a shop that refuses a third of all purchases.
pub fn play(world: &mut World, count: usize, ticks: u64, seed: u64) {
    let mut state = seed;
    let mut roll = |below: i32| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        ((state >> 33) % below as u64) as i32
    };
    let new_bot = |index| (format!("bot {seed}-{index}"), Adventurer::default());
    let mut bots: Vec<_> = (0..count).map(new_bot).collect();
    for (name, _) in &bots {
        world.login(name);
    }
    let (end, width, height) = (world.tick() + ticks, world.rules().width, world.rules().height);
    while world.tick() < end {
        for (name, bot) in &mut bots {
            if bot.is_resting() {
                continue;
            }
            let goal = Pos::new(roll(width as i32), roll(height as i32));
            match sight(world, name, goal).and_then(|sight| bot.think(&sight, &mut roll)) {
                Some(Move::Send(command)) => world.order(name, command),
                Some(Move::LogOutAndIn) => {
                    world.logout(name);
                    world.login(name);
                }
                None if roll(300) == 0 => world.admin(name, "slay"),
                None => {}
            }
        }
        for call in world.take_calls() {
            world.reply(&call, if roll(3) == 0 { Err("closed") } else { Ok(b"") });
        }
        world.run(4);
        world.audited();
    }
}

fn sight(world: &World, name: &str, goal: Pos) -> Option<Sight> {
    let mut view = world.view(name);
    let me = view.remove(&id(name))?;
    assert!(world.game().map.is_open(me.pos), "{name} is in a wall");
    let around = view.iter().filter_map(|(id, it)| Some((*id, it.pos, it.get(wire::LOOK)?)));
    let (around, sheet) = (around.collect(), me.get(wire::SHEET)?);
    Some(Sight { pos: me.pos, goal, me: me.get(wire::LOOK)?, sheet, around })
}
