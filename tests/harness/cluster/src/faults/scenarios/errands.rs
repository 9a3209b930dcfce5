//! The far path, timed by a client from its input to what it then sees. The game must be `trial`.

use std::time::{Duration, Instant};

use gamegrid::{
    Key, Pos,
    client::{Client, Error, Session},
};
use tokio::time::{sleep, timeout};

use super::{Figures, Setup};
use crate::{
    PATIENCE,
    faults::{
        Door, runtime,
        trial::{Errand, LETTERS_PART, SIDE, key_at},
    },
};

/// A player in one corner of the world posts to a player in the opposite one.
pub fn mail(setup: &Setup) -> Figures {
    measure(setup, async |door, rounds| {
        let keys = CORNERS.map(|corner| key_at("correspondent", corner));
        let (mut sender, mut receiver) =
            (enter(door, &keys[0]).await?, enter(door, &keys[1]).await?);
        let mut times = Vec::new();
        for round in 1..=rounds {
            let began = send(&mut sender, round, &Errand::Post(keys[1].clone())).await?;
            let has_it = |session: &Session| {
                session.me().is_some_and(|me| me.numbers(LETTERS_PART).eq([round as i32]))
            };
            tokio::select! {
                seen = until(&mut receiver, has_it) => seen?,
                failed = until(&mut sender, |_| false) => failed?,
            }
            times.push(began.elapsed());
        }
        sender.logout().await?;
        receiver.logout().await.map(|()| times)
    })
}

/// A player teleports between opposite corners of the world.
pub fn teleport(setup: &Setup) -> Figures {
    measure(setup, async |door, rounds| {
        let mut client = enter(door, &key_at("traveler", CORNERS[0])).await?;
        let mut times = Vec::new();
        for round in 1..=rounds {
            let corner = CORNERS[round as usize % 2];
            let began = send(&mut client, round, &Errand::Teleport(corner)).await?;
            until(&mut client, |session| {
                session.me().is_some_and(|me| me.position().x == corner.x)
            })
            .await?;
            times.push(began.elapsed());
        }
        client.logout().await.map(|()| times)
    })
}

const CORNERS: [Pos; 2] = [Pos::new(100, 100), Pos::new(SIDE - 100, SIDE - 100)];
/// One round for this many bots, so that a small test is quick.
const BOTS_PER_ROUND: u32 = 12;

fn measure(
    setup: &Setup,
    play: impl AsyncFnOnce(&Door, u32) -> Result<Vec<Duration>, Error>,
) -> Figures {
    let (stage, audience) = setup.spread_world();
    let (door, rounds) = (stage.door(), setup.bots.div_ceil(BOTS_PER_ROUND));
    let played = runtime().block_on(async { timeout(PATIENCE, play(&door, rounds)).await });
    let mut times = played.expect("every errand arrives").expect("no client is dropped");
    stage.finish(audience);
    times.sort();
    let millis = |index: usize| super::millis(times[index]);
    vec![("median_ms", millis(times.len() / 2)), ("slowest_ms", millis(times.len() - 1))]
}

async fn enter(door: &Door, key: &Key) -> Result<Client, Error> {
    let mut client = Client::connect(door.options(key)).await?;
    until(&mut client, |session| session.me().is_some()).await?;
    Ok(client)
}

/// Each round starts at another moment of its tick.
async fn send(client: &mut Client, round: u32, errand: &Errand) -> Result<Instant, Error> {
    sleep(Duration::from_millis(u64::from(round) * 7 % 50)).await;
    client.input(serde_json::to_vec(errand).expect("an errand is plain data"))?;
    Ok(Instant::now())
}

async fn until(client: &mut Client, holds: impl Fn(&Session) -> bool) -> Result<(), Error> {
    while !holds(client.session()) {
        client.next().await?;
    }
    Ok(())
}
