use gamegrid_realm::{
    Deed, Escrow, Goods, Item, Player, State,
    wire::{self, Command, Look},
};

use crate::scene::{Scene, World, field, id};

const OLD: [Goods; 2] = [Player::PURSE; 2];
const NEW: [Goods; 2] =
    [Goods { gold: 30, potions: 3, ..Goods::NONE }, Goods { gold: 70, potions: 1, ..Goods::NONE }];

fn offer(to: &str) -> Command {
    Command::Offer { to: id(to), give: Goods::gold(20), want: Item::Potion.one() }
}

fn goods(world: &World) -> [Goods; 2] {
    ["ada", "bob"].map(|name| world.player(name).goods)
}

fn invitation(world: &World) -> Option<u64> {
    let present = world.view("bob").contains_key(&id("bob"));
    present.then(|| world.sheet("bob").trade).flatten().filter(|it| !it.paid).map(|it| it.number)
}

/// Runs a trade that `mishap` strikes at every one of its ticks in turn, on either side.
fn is_all_or_nothing_despite(mishap: fn(&mut World, &str)) {
    for (delivery_ticks, victim) in [(1, "ada"), (1, "bob"), (4, "ada"), (4, "bob")] {
        let mut outcomes = Vec::new();
        for moment in 0..10 * delivery_ticks {
            let mut world = field(&["ada", "bob"]);
            world.deliver_every(delivery_ticks);
            world.order("ada", offer("bob"));
            for tick in 0..20 * delivery_ticks {
                if tick == moment {
                    mishap(&mut world, victim);
                }
                if let Some(number) = invitation(&world) {
                    world.order("bob", Command::Accept { number });
                }
                world.run(1);
                world.audited();
            }
            let swapped = world.audited().count(Deed::Traded) == 1;
            assert_eq!(goods(&world), if swapped { NEW } else { OLD }, "{victim} at {moment}");
            assert_eq!(world.take_logs().len(), usize::from(swapped));
            assert!(!world.entities().iter().any(|it| matches!(it.state, State::Escrow(_))));
            outcomes.push(swapped);
        }
        assert!(outcomes.contains(&true) && outcomes.contains(&false), "{victim}: {outcomes:?}");
    }
}

#[test]
fn a_logout_at_any_tick_of_a_trade_leaves_both_old_or_both_new() {
    is_all_or_nothing_despite(|world, victim| world.logout(victim));
}

#[test]
fn a_death_at_any_tick_of_a_trade_leaves_both_old_or_both_new() {
    is_all_or_nothing_despite(|world, victim| world.admin(victim, "slay"));
}

#[test]
fn a_cancel_at_any_tick_of_a_trade_leaves_both_old_or_both_new() {
    is_all_or_nothing_despite(|world, victim| world.order(victim, Command::Cancel));
}

#[test]
fn an_unanswered_offer_expires_and_is_returned() {
    let mut world = field(&["ada", "bob"]);
    let offered_at = world.tick() + 1;
    world.order("ada", offer("bob"));
    world.run_until(10, |world| invitation(world).is_some());
    assert_eq!(world.player("ada").goods.gold, 30);
    world.order("bob", Command::Accept { number: 99 });
    let ends = ["ada", "bob"].map(|name| world.sheet(name).trade.unwrap().expires_at);
    assert_eq!(ends, [offered_at + Escrow::OPEN_TICKS; 2]);
    world.run(ends[0] - 1 - world.tick());
    assert!(invitation(&world).is_some());
    world.run(5);
    assert_eq!((goods(&world), invitation(&world)), (OLD, None));
    assert_eq!(world.notices("ada"), ["The offer has run out."]);
    assert_eq!(world.audited().count(Deed::TradeCancelled), 1);
}

#[test]
fn a_partner_in_another_trade_looks_busy_and_says_so() {
    let mut world = field(&["ada", "bob", "cy"]);
    world.order("bob", Command::Rename { name: "Bob".into() });
    world.order("cy", offer("bob"));
    world.run_until(10, |world| invitation(world).is_some());
    let look = world.view("ada")[&id("bob")].get(wire::LOOK);
    assert!(matches!(look, Some(Look::Player { trading: true, .. })), "{look:?}");
    world.order("ada", offer("bob"));
    world.run(20);
    assert_eq!(world.notices("ada"), ["Bob is busy with another trade.", "The trade is off."]);
    assert_eq!(goods(&world), OLD);
}

#[test]
fn offers_that_cross_cancel_each_other() {
    let mut world = field(&["ada", "bob"]);
    world.order("ada", offer("bob"));
    world.order("bob", offer("ada"));
    world.run(20);
    assert_eq!((goods(&world), world.audited().count(Deed::TradeCancelled)), (OLD, 2));
}

#[test]
fn nobody_gives_what_it_does_not_have() {
    let mut world = field(&["ada", "bob"]);
    let (to, fortune) = (id("bob"), Goods::gold(u64::MAX));
    world.order("ada", Command::Offer { to, give: fortune, want: Goods::NONE });
    world.order("ada", offer("ada"));
    world.order("ada", Command::Offer { to, give: Goods::NONE, want: fortune });
    world.run_until(10, |world| invitation(world).is_some());
    world.order("bob", Command::Accept { number: 1 });
    world.run(10);
    assert_eq!((goods(&world), invitation(&world)), (OLD, Some(1)));
}
