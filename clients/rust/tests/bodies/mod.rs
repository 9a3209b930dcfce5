//! Keeps `clients/bodies.json`: headings, and tracks that count from a carrier.

use gamegrid_client::Position;
use gamegrid_proto::client::{
    Correction,
    records::{Bearing, CarrierChange, Kind, Record},
    v1,
};
use prost::Message;
use serde_json::json;

use crate::{assert_current, decoded, encoded, session, update, welcome};

const SHIP: u8 = 2;
const HORSE: u8 = 3;
const RIDER: u8 = 1;
const QUARTER: u16 = 16_384;

#[test]
fn the_vectors_of_bodies_are_current() {
    let streams: Vec<_> = streams().into_iter().map(|(name, steps)| decoded(name, steps)).collect();
    assert_current("bodies.json", &format!("{:#}\n", json!({ "streams": streams })));
}

#[test]
fn a_rider_goes_with_its_horse_and_its_ship_and_stays_where_they_leave_it() {
    let (mut session, mut places) = (session(), Vec::new());
    for message in streams().remove(0).1 {
        session.handle_message(0, message.encode_to_vec().into()).unwrap();
        let rider = session.view().entities().find(|it| it.id().to_bytes() == [RIDER; 16]);
        places.extend(rider.map(|it| it.position()).map(|Position { x, y, z }| [x, y, z]));
        if session.view().tick() == 3 {
            assert_eq!(rider.unwrap().position_at(1.5), [1_120.0, 1_000.0, 5.0]);
            assert_eq!(rider.unwrap().heading_at(2.5).to_degrees().round(), 45.0);
        }
    }
    let on_deck = [[1_110, 1_000, 5], [1_130, 1_000, 5], [1_040, 1_110, 5], [1_050, 1_100, 5]];
    assert_eq!(places, [&on_deck[..], &[[1_050, 1_100, 5], [1_050, 1_100, 0]]].concat());
}

pub fn streams() -> Vec<(&'static str, Vec<v1::ServerMessage>)> {
    let record = |n: u8, kind, offset, speed: i32, heading, carrier| {
        let correction = Some(Correction { age: 0, offset, velocity_change: [64 * speed, 0, 0] });
        let bearing = Some(Bearing { heading, carrier });
        encoded(Record { correction, bearing, ..Record::new(n.into(), kind) })
    };
    let enter =
        |n, offset, speed, carrier| record(n, Kind::Enter([n; 16]), offset, speed, 0, carrier);
    let turn = |n, heading| record(n, Kind::Change, [0; 3], 0, heading, CarrierChange::Keep);
    let on = |n| CarrierChange::Attach([n; 16]);
    let ship = enter(SHIP, [1_000, 1_000, 0], 20, CarrierChange::Keep);
    let body =
        [enter(RIDER, [10, 0, 5], 0, on(HORSE)), enter(HORSE, [100, 0, 0], 0, on(SHIP)), ship];
    vec![
        (
            "a rider on a horse on a ship, which turns and then sinks",
            vec![
                welcome(),
                update(1, &body),
                update(2, &[]),
                update(3, &[turn(SHIP, QUARTER)]),
                update(4, &[turn(HORSE, QUARTER)]),
                update(5, &[encoded(Record::new(SHIP.into(), Kind::Gone))]),
                update(
                    6,
                    &[record(RIDER, Kind::Change, [1_040, 1_100, -5], 0, 0, CarrierChange::Detach)],
                ),
            ],
        ),
        (
            "turned offsets are rounded to the nearest unit",
            vec![
                welcome(),
                update(1, &body),
                update(2, &[turn(SHIP, 5_000)]),
                update(3, &[turn(HORSE, 65_000)]),
            ],
        ),
    ]
}
