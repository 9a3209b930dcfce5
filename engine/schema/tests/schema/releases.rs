//! A client of one release, and a game of the next.

use std::num::NonZeroU8;

use gamegrid_schema::{
    Agreement, Declarations, EmitType, InputType, PartType, RawInputs, RetypedTopics, Schema,
    TopicType, Translation,
};
use gamegrid_world::Key;
use serde::{Serialize, de::DeserializeOwned};

use crate::serde;

fn agree(client: Declarations, game: Declarations) -> Result<Agreement, String> {
    let client = Schema::trace(client).unwrap().to_bytes();
    let game = Schema::from_bytes(&Schema::trace(game).unwrap().to_bytes()).unwrap();
    game.agree(&client).map_err(|error| error.to_string())
}

trait Value: Serialize + DeserializeOwned + 'static {
    const EMIT: Declarations = &[&EmitType::<Self>::new(1, "it")];
    const INPUT: Declarations = &[&InputType::<Self>::new(1, "it")];
    const TOPIC: Declarations = &[&TopicType::<Self>::new("it")];
}

impl<T: Serialize + DeserializeOwned + 'static> Value for T {}

/// What a client reads of the game's `value`.
fn read<Client: Value, Game: Value>(value: &Game) -> Result<Client, String> {
    let agreement = agree(Client::EMIT, Game::EMIT)?;
    let translation =
        Translation::new(&Schema::trace(Client::EMIT).unwrap(), &agreement.for_client);
    let payload = translation.unwrap().emit(&EmitType::new(1, "it").encode(value)).unwrap();
    Ok(EmitType::new(1, "it").decode(&payload).unwrap())
}

/// What the game gets of a client's `value`.
fn send<Client: Value, Game: Value>(value: &Client) -> Result<Option<Game>, String> {
    let inputs = agree(Client::INPUT, Game::INPUT)?.inputs;
    let payload = inputs.input(&InputType::new(1, "it").encode(value), 1_000);
    Ok(InputType::new(1, "it").decode(&payload))
}

serde! {
    struct Order {
        item: u32,
        count: u8,
    }

    enum Command {
        Stop,
        Buy(Order),
    }
}

#[test]
fn a_field_that_an_input_lacks_gets_its_default_or_else_its_least_value() {
    serde! {
        struct Richer {
            note: Option<String>,
            item: u32,
            #[serde(default = "two")]
            lots: i64,
            gift: (bool, Vec<u8>, Command),
            count: u8,
            shop: (Key, NonZeroU8),
        }
    }
    fn two() -> i64 {
        2
    }
    let (gift, shop) = ((false, vec![], Command::Stop), (Key::new("a").unwrap(), NonZeroU8::MIN));
    let expected = Richer { note: None, item: 300, lots: 2, gift, count: 7, shop };
    let orders = vec![Order { item: 300, count: 7 }];
    let got: Vec<Richer> = send(&orders).unwrap().unwrap();
    assert_eq!(got, [expected]);
    assert_eq!(read(&got), Ok(orders));

    let many: Vec<_> = (0..200).map(|_| Order { item: 0, count: 0 }).collect();
    assert_eq!(send::<_, Vec<Richer>>(&many), Ok(None), "it would grow past the limit");
}

#[test]
fn an_input_may_gain_variants_anywhere_and_a_variant_may_gain_its_first_field() {
    serde! {
        enum Wider {
            Jump,
            Buy(Order),
            Stop { gently: bool },
        }

        enum Same {
            Buy(Order),
            Stop { gently: bool },
        }
    }
    assert_eq!(send(&Command::Stop), Ok(Some(Wider::Stop { gently: false })));
    assert_eq!(read(&Same::Stop { gently: true }), Ok(Command::Stop));
    let refusal = "the client has no variant `Wider::Jump`";
    assert_eq!(read::<Command, _>(&Wider::Jump), Err(refusal.into()));
    assert_eq!(
        send::<_, Command>(&Wider::Jump),
        Err("the game has no variant `Command::Jump`".into())
    );
    assert_eq!(
        read::<Wider, _>(&Same::Buy(Order { item: 0, count: 0 })).unwrap_err(),
        "the game has no variant `Same::Jump`"
    );
}

#[test]
fn any_other_change_is_refused_with_its_place() {
    serde! {
        struct Shorter {
            item: u32,
        }

        struct Renamed {
            item: u32,
            amount: u8,
        }

        struct Swapped {
            count: u8,
            item: u32,
        }

        struct Wider {
            item: u32,
            count: u16,
        }
    }
    fn refusal<Client: Value, Game: Value>() -> String {
        let refusal = agree(Client::EMIT, Game::EMIT).unwrap_err();
        let of_input = agree(Client::INPUT, Game::INPUT).unwrap_err();
        assert_eq!(of_input.replace("input", "emit"), refusal);
        refusal
    }
    for (refusal, expected) in [
        (refusal::<Vec<Order>, Vec<Shorter>>(), "the game has no field `Shorter.count`"),
        (refusal::<Order, Renamed>(), "the game has no field `Renamed.count`"),
        (refusal::<Order, Swapped>(), "the field `Swapped.count` has moved"),
        (refusal::<Option<Order>, Option<Wider>>(), "the field `Wider.count` has another type"),
        (refusal::<Order, Command>(), "`Command` is another kind of type"),
        (refusal::<Order, Option<Order>>(), "the emit `it` has another type"),
        (refusal::<Option<u8>, Vec<u8>>(), "the emit `it` has another type"),
        (refusal::<[u8; 2], [u8; 3]>(), "the emit `it` has another type"),
        (
            refusal::<(u8, u8), (u8, u8, u8)>(),
            "`TupleU8U8U8` has other fields, and no names to tell which are new",
        ),
    ] {
        assert_eq!(refusal, expected);
    }
}

#[test]
fn declarations_may_be_added_and_reordered_but_not_removed_or_renumbered() {
    const LIFE: PartType<u8> = PartType::new(0, "life");
    const STOP: InputType<()> = InputType::new(0, "stop");
    assert!(
        agree(&[&LIFE, &STOP], const { &[&PartType::<u8>::new(1, "mana"), &STOP, &LIFE] }).is_ok()
    );
    let cases: [(Declarations, Declarations, &str); 4] = [
        (&[&LIFE], &[], "the game has no part `life`"),
        (&[&LIFE, &STOP], &[&LIFE], "the game has no input `stop`"),
        (
            &[&LIFE],
            const { &[&PartType::<u8>::new(1, "life")] },
            "the part `life` has another number",
        ),
        (&[&STOP, &RawInputs], &[&STOP], "the game takes only typed inputs"),
    ];
    for (client, game, refusal) in cases {
        assert_eq!(agree(client, game).unwrap_err(), refusal);
    }
}

#[test]
fn a_schema_that_would_take_long_to_compare_is_refused() {
    serde! {
        struct Link {
            next: Option<Box<Link>>,
        }
    }
    // An emit of a chain of structs that all look like `Link`, of which the last holds the first.
    let chain = |links: u32| {
        let link = |index| ("", 0_u8, vec![("next", 1_u8, 5_u8, (index + 1) % links, "")]);
        let schema =
            (1_u8, vec![(2_u8, 1_u8, "it", 5_u8, 0_u8)], Vec::from_iter((0..links).map(link)));
        let mut bytes = Vec::new();
        gamegrid_schema::encode_into(&(schema, true), &mut bytes).unwrap();
        bytes
    };
    let game = Schema::trace(Link::EMIT).unwrap();
    assert!(game.agree(&chain(3)).is_ok());
    assert_eq!(
        game.agree(&chain(2_000)).unwrap_err().to_string(),
        "its schema is too unlike the game's"
    );
}

#[test]
fn a_topic_is_retyped_if_its_bytes_would_be_read_otherwise() {
    serde! {
        struct Score {
            points: u32,
        }
        struct Renamed {
            points: u32,
        }
        struct Ranked {
            rank: u8,
            points: u32,
        }
        enum Side {
            Red,
            Blue,
        }
        enum Reordered {
            Blue,
            Red,
        }
    }
    let is_retyped = |old, new| {
        let [old, new] = [old, new].map(|it| Schema::trace(it).unwrap().to_bytes());
        RetypedTopics::between(&old, &new).contains("it/town")
    };
    assert!(!is_retyped(Score::TOPIC, Score::TOPIC) && !is_retyped(Score::TOPIC, Renamed::TOPIC));
    assert!(is_retyped(Score::TOPIC, Ranked::TOPIC) && is_retyped(Ranked::TOPIC, Score::TOPIC));
    assert!(is_retyped(Side::TOPIC, Reordered::TOPIC) && is_retyped(u8::TOPIC, i8::TOPIC));
    assert!(is_retyped(&[], Score::TOPIC) && !is_retyped(Score::TOPIC, &[]));
}
