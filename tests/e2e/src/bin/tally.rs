//! A tiny game whose assets decide its version, and whether it can read older state.

use std::process::ExitCode;

use gamegrid::{Assets, Ctx, Error, Event, Game, Key, Pos, Rules, Stored, View};

struct Tally {
    reads_old_state: bool,
}

impl Game for Tally {
    type State = u64;
    type Public = ();
    type Msg = ();

    fn load(assets: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("tally", 8_192, 8_192);
        let version = String::from_utf8_lossy(assets.read("version")?);
        rules.version = version.parse().map_err(Error::new)?;
        rules.boot_keys = vec![Key::new("counter").map_err(Error::new)?];
        Ok((Self { reads_old_state: assets.read("upgrade").is_ok() }, rules))
    }

    fn create(&self, _: &Key) -> Option<(Pos, u64)> {
        Some((Pos::new(1, 1), 0))
    }

    fn step(&self, ticks: &mut u64, _: &[Event<()>], _: &mut Ctx<'_, Self>) {
        *ticks += 1;
    }

    fn public(&self, _: &u64) {}

    fn view(&self, _: &u64, _: &mut View) {}

    fn upgrade_state(&self, old: &Stored) -> Result<u64, Error> {
        if self.reads_old_state { old.decode() } else { Err(Error::new("it has no upgrade")) }
    }
}

fn main() -> ExitCode {
    gamegrid::main::<Tally>()
}
