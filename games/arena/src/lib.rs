//! A top-down shooter on gamegrid. Nothing in it knows of zones or borders.
//!
//! There are four kinds of entity, and each shows one way to interact:
//!
//! - A [`Bullet`] reads its neighbors and *sends* a message to the player that it hits.
//! - A [`Pickup`] settles a race: players ask, and it answers one.
//! - A [`Player`] *posts* the credit for its death to the killer, who may be far away or gone.
//! - The [`Beacon`] is a service that the whole world shares, by mail.

mod beacon;
pub mod bot;
mod bullet;
mod chat;
pub mod map;
mod pickup;
mod player;
pub mod wire;

use std::sync::Arc;

use gamegrid::{Assets, Ctx, Declarations, Error, Event, Game, Key, Pos, Rules, View};
use serde::{Deserialize, Serialize};

pub use beacon::Beacon;
pub use bullet::Bullet;
pub use pickup::{Pickup, Prize};
pub use player::Player;

/// The game. Its content is the [`map`], which is built in.
pub struct Arena;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum State {
    Player(Player),
    Bullet(Bullet),
    Pickup(Pickup),
    Beacon(Beacon),
}

/// All that one entity needs to know of another. The less it changes, the less is rolled back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Public {
    /// A living player.
    Target,
    /// A pickup that nobody has taken.
    OnOffer,
    Nothing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Msg {
    /// From a bullet to a player.
    Hit(Shooter),
    /// From a player to its killer, by mail.
    Killed,
    /// From a player to a pickup.
    Claim,
    /// From a pickup to one player.
    Grant(Prize),

    // The rest is mail, for finding a fight.
    /// To the beacon, from a player who is logged in.
    Here,
    /// To the beacon, from a player who has died.
    Fell,
    /// To the beacon, from a player who has left, with the seeker whom it could not help.
    Gone { seeker: Option<Key> },
    /// To the beacon. The answer is `Fight` or `Nobody`.
    Seek,
    /// From the beacon to a player, who answers this seeker.
    Sought(Key),
    /// To a seeker: a place near another player.
    Fight(Pos),
    /// From the beacon to a seeker.
    Nobody,
}

/// Who fired a bullet. Cloning it allocates nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shooter {
    key: Key,
    name: Arc<str>,
}

impl Game for Arena {
    type State = State;
    type Public = Public;
    type Msg = Msg;

    const SCHEMA: Declarations = wire::SCHEMA;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("arena", map::SIDE as u32, map::SIDE as u32);
        rules.version = 2;
        rules.max_step = bullet::SPEED;
        rules.reach = bullet::SPEED + bullet::HIT_RADIUS;
        rules.view_radius = 2_200;
        rules.boot_keys = Pickup::keys().collect::<Result<_, _>>().map_err(Error::new)?;
        rules.reserved_key_prefixes = vec![pickup::KEY_PREFIX.into(), beacon::KEY.into()];
        Ok((Self, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        match key.as_str().strip_prefix(pickup::KEY_PREFIX) {
            Some(place) => Pickup::create(place).map(|(pos, pickup)| (pos, State::Pickup(pickup))),
            None if key.as_str() == beacon::KEY => {
                Some((beacon::HOME, State::Beacon(Beacon::default())))
            }
            None => {
                let (pos, player) = Player::create(key);
                Some((pos, State::Player(player)))
            }
        }
    }

    fn step(&self, me: &mut State, events: &[Event<Msg>], cx: &mut Ctx<'_, Self>) {
        match me {
            State::Player(player) => player.step(events, cx),
            State::Bullet(bullet) => bullet.step(cx),
            State::Pickup(pickup) => pickup.step(events, cx),
            State::Beacon(beacon) => beacon.step(events, cx),
        }
    }

    fn public(&self, me: &State) -> Public {
        match me {
            State::Player(player) if player.is_alive() => Public::Target,
            State::Pickup(pickup) if pickup.is_on_offer() => Public::OnOffer,
            _ => Public::Nothing,
        }
    }

    fn view(&self, me: &State, out: &mut View) {
        match me {
            State::Player(player) => player.view(out),
            State::Bullet(bullet) => bullet.view(out),
            State::Pickup(pickup) => pickup.view(out),
            State::Beacon(_) => {}
        }
    }
}
