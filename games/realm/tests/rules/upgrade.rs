//! What version 1 of the game stored must stay readable.

use gamegrid::{Game, Stored};
use gamegrid_realm::{Goods, Member, Msg, State, audit};
use serde_json::json;

use crate::scene::field;

#[test]
fn a_party_and_a_trade_of_version_1_are_read_with_all_their_goods() {
    let (pos, gold) = (json!({"layer": 0, "x": 450, "y": 350, "z": 0}), Goods::gold);
    let terms = json!({
        "proposer": "ada", "proposer_name": "Ada", "partner": "bob", "give": gold(20), "want": gold(1),
    });
    let trade =
        json!({"number": 1, "proposer": "Ada", "give": gold(20), "get": gold(1), "paid": true});
    let player = json!({
        "name": "Ada", "health": 100, "goods": gold(30), "hidden": false, "key": "ada", "online": true,
        "books": {"minted": gold(50), "burned": gold(0), "deeds": {"Login": 1}},
        "vantage": pos, "revives_at": 0, "strikes_at": 0, "speaks_at": 19, "visit": [2_400, pos],
        "walker": {"route": [], "goal": [0, 0], "planned_at": 0},
        "deal": {"escrow": "realm/escrow/1", "trade": trade}, "deals": 1,
        "party": {"key": "realm/party/owls", "name": "owls", "roster": ["Ada"]},
        "speech": {"tick": 9, "text": "hello"}, "notice": {"tick": 3, "text": "The trade is off."},
    });
    let world = field(&[]);
    let states = [
        json!({"Player": player}),
        json!({"Escrow": {"terms": terms, "expires_at": 609}}),
        json!({"Party": {"members": {"ada": "Ada"}}}),
    ];
    let stored = |value| Stored::encode(1, &value).unwrap();
    let states: [State; 3] = states.map(|it| world.game().upgrade_state(&stored(it)).unwrap());
    let sum = audit(states, []);
    assert!(sum.is_balanced() && sum.held == gold(50), "{sum:?}");

    let read = |value| world.game().upgrade_msg(&stored(value)).unwrap();
    let ada = Member { name: "Ada".into(), report: None };
    assert_eq!(read(json!({"Roster": ["Ada"]})), Msg::Roster(vec![ada]));
    assert_eq!(audit([], [read(json!({"Open": terms}))]).held, gold(20));
}
