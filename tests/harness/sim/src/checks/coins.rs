//! Coins travel only by post and by call, so a stopped world holds as many as the nests were
//! created with.

use gamegrid_store::{CourierStore, Holding, MemoryStore, ReadStore};
use gamegrid_world::{
    Reference, Stored,
    journal::{Letter, Mail},
};

use crate::chaos::{COINS_PER_NEST, Chaos, Msg, NESTS, State, coins_in};

pub fn count(store: &MemoryStore, world: &Reference<Chaos>) -> Result<(), String> {
    let mut coins: u64 = world.entities().map(|entity| entity.state.coins).sum();
    let in_state = |state: Stored| state.decode::<State>().expect("a state decodes").coins;
    let in_msg = |msg: Stored| msg.decode::<Msg>().expect("a message decodes").coins();
    let in_mail = |mail: Mail| match mail.letter {
        Letter::Post { msg, .. } => in_msg(msg),
        Letter::Reply { result: Ok(reply), .. } => coins_in(&reply),
        _ => 0,
    };
    let visited = store.holdings(&mut |holding| {
        coins += match holding {
            Holding::Parked { state, .. } => in_state(state),
            Holding::SetAside(entity) => in_state(entity.state),
            Holding::Timed { msg, .. } => in_msg(msg),
            Holding::Mail { mail, .. } => in_mail(mail),
            Holding::Undeliverable(letter) => letter.mail.map_or(0, in_mail),
        }
    });
    visited.map_err(|error| error.to_string())?;
    // By then every lease has run out.
    let calls = store.take_calls(usize::MAX, 0, 1 << 60).map_err(|error| error.to_string())?;
    coins += calls.iter().map(|call| coins_in(&call.payload)).sum::<u64>();
    let minted = NESTS * COINS_PER_NEST;
    if coins == minted {
        Ok(())
    } else {
        Err(format!("the world holds {coins} coins, and {minted} were minted"))
    }
}
