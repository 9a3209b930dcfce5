use gamegrid_realm::{
    Party, Player, SECOND,
    map::centre_of,
    wire::{self, Channel, Chat, Command, Companion},
};

use crate::scene::{Scene, World, field, id};

fn say(world: &mut World, channel: Channel) {
    world.order("ada", Command::Say { channel, text: " hello ".into() });
    world.run(10);
}

#[test]
fn local_chat_carries_as_far_as_earshot_and_fades() {
    let mut world = field(&["ada", "near", "far"]);
    world.put("far", world.pos("ada").offset(Player::EARSHOT as i32 + 1, 0));
    say(&mut world, Channel::Local);
    let heard = |world: &World, name| world.lines(name, "ada", wire::SPEECH);
    assert_eq!(heard(&world, "near"), ["hello"]);
    assert!(heard(&world, "far").is_empty());
    world.run_until(200, |world| heard(world, "near").is_empty());
}

#[test]
fn party_chat_reaches_the_party_and_global_chat_everybody() {
    let mut world = field(&["ada", "bob", "cy"]);
    world.party_up("owls", &["ada", "bob"]);
    world.party_up("bats", &["cy"]);
    world.order("ada", Command::Rename { name: "Ada".into() });
    say(&mut world, Channel::Party);
    say(&mut world, Channel::Global);
    let said = world.take_publications();
    let receivers = said.iter().map(|it| it.receivers.iter().map(|key| key.as_str()).collect());
    assert_eq!(receivers.collect::<Vec<Vec<_>>>(), [vec!["ada", "bob"], vec!["ada", "bob", "cy"]]);
    let chat = Chat { name: Some("Ada".into()), text: "hello".into() };
    assert_eq!(wire::CHAT.decode(&said[0].topic, &said[0].payload), Some(chat));
}

#[test]
fn lines_in_quick_succession_are_all_heard_and_a_refused_one_comes_back() {
    let mut world = field(&["ada", "bob"]);
    world.order("ada", Command::Say { channel: Channel::Party, text: "anyone?".into() });
    for text in ["1", "2", "3", "4", "5", "6", "7"] {
        world.order("ada", Command::Say { channel: Channel::Local, text: text.into() });
    }
    world.run(1);
    assert_eq!(world.lines("bob", "ada", wire::SPEECH), ["1", "2", "3", "4", "5", "6"]);
    assert_eq!(world.lines("ada", "ada", wire::UNSAID), ["anyone?", "7"]);
    assert_eq!(world.notices("ada"), ["You are in no party.", "You are talking too fast."]);
    assert!(world.lines("bob", "ada", wire::UNSAID).is_empty());
}

#[test]
fn the_roster_follows_names_and_places() {
    let mut world = field(&["ada", "bob"]);
    world.party_up("owls", &["ada", "bob"]);
    // The second comes too soon for a report, and is made up for by a sleeper.
    for (name, tile) in [("Ada", (24, 2)), ("Lady Ada", (12, 8))] {
        world.order("ada", Command::Rename { name: name.into() });
        world.put("ada", centre_of(tile));
        let (id, place) = (Some(id("ada")), Some(centre_of(tile)));
        let ada = Companion { name: name.into(), id, place };
        world.run_until(3 * SECOND, |world| world.sheet("bob").party.unwrap().members[0] == ada);
    }
}

#[test]
fn a_flood_of_chat_is_cut_to_a_burst_and_then_two_lines_a_second() {
    let mut world = field(&["ada"]);
    let said = [(); 3].map(|()| {
        for _ in 0..50 {
            world.order("ada", Command::Say { channel: Channel::Global, text: "spam".into() });
        }
        world.run(SECOND);
        world.take_publications().len()
    });
    assert_eq!(said, [6, 2, 2]);
}

#[test]
fn a_full_party_refuses_until_a_member_logs_out() {
    let names = ["a", "b", "c", "d", "e", "late"];
    let mut world = field(&names);
    world.party_up("owls", &names);
    assert_eq!(world.sheet("late").party, None);
    world.logout("a");
    world.run(3);
    world.party_up("owls", &["late"]);
    assert_eq!(world.sheet("late").party.unwrap().members.len(), Party::MAX_MEMBERS);
}

#[test]
fn a_hidden_player_is_seen_only_by_its_party() {
    let mut world = field(&["ada", "bob", "cy"]);
    let sees =
        |world: &World| ["ada", "bob", "cy"].map(|it| world.view(it).contains_key(&id("ada")));
    say(&mut world, Channel::Local);
    assert_eq!(sees(&world), [true; 3]);
    world.order("ada", Command::Hide { on: true });
    world.run(1);
    assert_eq!(sees(&world), [true, false, false]);
    world.party_up("owls", &["ada", "bob"]);
    assert_eq!(sees(&world), [true, true, false]);
}

#[test]
fn an_inventory_is_seen_only_by_its_owner() {
    let mut world = field(&["ada", "bob"]);
    world.party_up("owls", &["ada", "bob"]);
    assert_eq!(world.sheet("ada").goods, Player::PURSE);
    assert_eq!(
        world.view("bob")[&id("ada")].parts.keys().collect::<Vec<_>>(),
        [&wire::LOOK.number()]
    );
}

#[test]
fn nobody_logs_in_as_one_of_the_games_own_keys() {
    let refusal = field(&[]).try_login("realm/escrow/1", "{}").unwrap_err().to_string();
    assert!(refusal.contains(r#"reserves the keys that start with "realm/""#), "{refusal}");
}
