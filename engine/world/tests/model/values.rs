use gamegrid_world::{
    Audience, DistanceTier, Key, KeyError, Ring, Rules, Stored, View, digest,
    view::{self, ViewItem},
};

use crate::script::rules;

#[test]
fn the_hash_looks_at_bits_and_at_structure() {
    assert_ne!(digest::of(&0.0), digest::of(&-0.0));
    assert_eq!(digest::of(&f64::NAN), digest::of(&f64::NAN));
    assert_ne!(digest::of(&(vec![1], vec![2, 3])), digest::of(&(vec![1, 2], vec![3])));
    assert_ne!(digest::of(&Some(0)), digest::of(&None::<i32>));
}

#[test]
fn whatever_hashes_can_be_read_back() {
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    enum Nest {
        End,
        In { inner: Box<Nest> },
    }
    let nest = |depth| (0..depth).fold(Nest::End, |inner, _| Nest::In { inner: Box::new(inner) });
    assert!(digest::measure(&nest(100)).is_ok());
    assert_eq!(Stored::encode(1, &nest(100)).unwrap().decode(), Ok(nest(100)));
    assert!(digest::measure(&nest(101)).is_err());
}

#[test]
fn bad_keys_are_refused() {
    assert_eq!(Key::new(""), Err(KeyError::Length(0)));
    assert_eq!(Key::new("é".repeat(101)), Err(KeyError::Length(202)));
    assert_eq!(Key::new("a\nb"), Err(KeyError::ControlCharacter));
    assert!(Stored::encode(1, &"a\nb").unwrap().decode::<Key>().is_err());
}

#[test]
fn a_bad_rule_is_named() {
    let mut rules = rules();
    rules.max_step = rules.reach + 1;
    assert_eq!(
        rules.check().unwrap_err().to_string(),
        "the rule `max_step` is 31, and must be 1 to 30: raise `reach` for more"
    );
    rules.cell_size = 24;
    assert!(rules.check().unwrap_err().to_string().contains("`cell_size` is 24"));
}

#[test]
fn a_bad_policy_is_named() {
    let refused = |start: &str, change: fn(&mut Rules)| {
        let mut rules = rules();
        change(&mut rules);
        let error = rules.check().unwrap_err().to_string();
        assert!(error.starts_with(&format!("the rule `{start}")), "{error}");
    };
    refused("input_delay_ticks` is 11", |it| it.input_delay_ticks = 11);
    refused("perception_rings[0].within` is 31", |it| it.perception_rings.push(Ring::new(31, 1)));
    refused("perception_rings.len()` is 9", |it| it.perception_rings = vec![Ring::new(1, 1); 9]);
    refused("distance_tiers[1].beyond", |it| it.distance_tiers = vec![DistanceTier::new(9, 2); 2]);
    refused("distance_tiers[0].every_ticks", |it| it.distance_tiers.push(DistanceTier::new(9, 0)));
    refused("reserved_key_prefixes", |it| it.reserved_key_prefixes.push(String::new()));
}

#[test]
fn a_view_reads_back_and_any_damage_to_it_is_survived() {
    let mut written = View::default();
    written.numbers(1, Audience::Within(9), &[-1, 64]);
    written.subscribe("guild");
    written.json(2, Audience::Topic("party"), &[true]);
    let bytes = view::encoded(&written);
    let items = [
        ViewItem::Part { id: 1, audience: Audience::Within(9), bytes: &[1, 0x80, 1] },
        ViewItem::Subscription("guild"),
        ViewItem::Part { id: 2, audience: Audience::Topic("party"), bytes: b"[true]" },
    ];
    assert!(view::items(bytes).eq(items));

    for seed in 0..20_000 {
        let draw = |n| digest::words(&[seed, n]) as usize;
        let mut damaged = bytes[..=draw(0) % bytes.len()].to_vec();
        let at = draw(1) % damaged.len();
        damaged[at] = draw(2) as u8;
        assert!(view::items(&damaged).count() <= damaged.len());
    }
}

#[test]
fn maps_nested_in_keys_are_refused_as_json_before_their_text_explodes() {
    #[derive(PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
    struct Nest(std::collections::BTreeMap<Nest, ()>);
    let nest = |depth| (0..depth).fold(Nest([].into()), |key, _| Nest([(key, ())].into()));
    let json = |depth| gamegrid_world::json::to_json(&Stored::encode(1, &nest(depth)).unwrap());
    assert!(json(3).is_ok());
    assert!(json(40).unwrap_err().to_string().contains("too large to show"));
}
