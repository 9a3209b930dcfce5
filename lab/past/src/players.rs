//! Players without clients. They log in at the store, and offer their inputs as a gateway does.

use anyhow::{Result, bail};
use gamegrid_contract::{
    feed::PlayerInput,
    layout::MemberId,
    login::{LoginAnswer, LoginRequest},
};
use gamegrid_realm::wire::{COMMAND, Command};
use gamegrid_store::Store;
use gamegrid_world::{Input, Key, Rules, Tick};

pub const GATEWAY: MemberId = MemberId(2);
/// It logs out at once, and never comes back.
pub const ABSENTEE: &str = "absentee";

pub fn name(number: u32) -> String {
    format!("player-{number}")
}

pub struct Players {
    all: Vec<Player>,
    random: fastrand::Rng,
}

struct Player {
    key: Key,
    login: Option<u64>,
    inputs: u64,
    /// When it next logs in or out, and when it has surely arrived.
    turns_at: Tick,
    plays_from: Tick,
}

/// Each sends two inputs a second, and is away for half a minute after about ten.
const INPUT_TICKS: u64 = 10;
const MAX_SESSION_TICKS: u64 = 24_000;
const AWAY_TICKS: u64 = 600;
const ARRIVAL_TICKS: u64 = 40;

impl Players {
    pub fn new(count: u32) -> Result<Self> {
        let keys = (0..count).map(name).chain([ABSENTEE.into()]).map(Key::new);
        let new = |key| Player { key, login: None, inputs: 0, turns_at: 0, plays_from: 0 };
        let all = keys.map(|key| key.map(new)).collect::<Result<_, _>>()?;
        Ok(Self { all, random: fastrand::Rng::with_seed(1) })
    }

    pub fn come_and_go(&mut self, store: &dyn Store, tick: Tick, unix_ms: u64) -> Result<()> {
        for player in self.all.iter_mut().filter(|player| player.turns_at <= tick) {
            let (key, is_absentee) = (player.key.clone(), player.key.as_str() == ABSENTEE);
            if let Some(connection) = player.login.take() {
                store.logins(GATEWAY, &[LoginRequest::Logout { key, connection }], unix_ms)?;
                player.turns_at = if is_absentee { Tick::MAX } else { tick + AWAY_TICKS };
                continue;
            }
            let secret = self.random.u128(..).to_le_bytes();
            let login = LoginRequest::Login { key, claims: "{}".into(), secret, attempt: None };
            match store.logins(GATEWAY, &[login], unix_ms)?.remove(0) {
                LoginAnswer::Held { login, .. } => (player.login, player.inputs) = (Some(login), 0),
                answer => bail!("a login was answered with {answer:?}"),
            }
            let session =
                if is_absentee { 0 } else { self.random.u64(AWAY_TICKS..MAX_SESSION_TICKS) };
            (player.turns_at, player.plays_from) = (tick + session, tick + ARRIVAL_TICKS);
        }
        Ok(())
    }

    pub fn inputs(&mut self, rules: &Rules, tick: Tick) -> Vec<PlayerInput> {
        let (random, turn) = (&mut self.random, (tick % INPUT_TICKS) as usize);
        let input = |player: &mut Player| {
            let login = player.login.filter(|_| tick >= player.plays_from)?;
            let (x, y) = (random.i32(0..rules.width as i32), random.i32(0..rules.height as i32));
            let command = if random.u8(..8) == 0 { Command::Go { x, y } } else { Command::Cleave };
            let input = Input::new(COMMAND.encode(&command).into(), 0);
            player.inputs += 1;
            let (player, seq) = (player.key.id(), player.inputs);
            Some(PlayerInput { player, login, seq, tick: 0, kind: 0, sent_millis: 0, input })
        };
        self.all.iter_mut().skip(turn).step_by(INPUT_TICKS as usize).filter_map(input).collect()
    }
}
