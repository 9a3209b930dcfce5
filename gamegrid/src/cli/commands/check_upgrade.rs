//! `check-upgrade`: what would come of giving a stored world to this build. It only reads.

use std::process::ExitCode;

use clap::Args;
use gamegrid_contract::{control::Build, update::rule_that_takes_a_stop};
use gamegrid_schema::Schema;
use gamegrid_store::{Error, Mode, ReadStore};
use gamegrid_world::Game;
use secrecy::SecretString;
use serde::Serialize;

use super::roles::open_store;
use crate::cli::{
    content::{self, Loaded},
    failure::Failure,
    flags,
    process::{print, print_json},
    upgrade,
    values::parse_store,
};

#[derive(Args)]
pub(crate) struct Flags {
    /// A postgres:// URL, or the folder that was given to `dev --data`
    #[arg(long, value_name = "URL", default_value = "./gamegrid-data", value_parser = parse_store)]
    store: SecretString,
    /// Print the forecast as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    content: flags::Content,
}

#[derive(Serialize)]
struct Forecast {
    ok: bool,
    /// Why this build would be refused.
    refusal: Option<String>,
    /// "assets", "rules" or "build", unless this is the world's own build.
    differs_in: Option<&'static str>,
    from_version: u32,
    to_version: u32,
    is_running: bool,
    /// A rule whose change takes a stop.
    stops_for: Option<&'static str>,
    /// Why clients that were generated from the world's build would be turned away.
    clients_refused: Option<String>,
    relocations: usize,
}

pub(crate) async fn run<G: Game>(flags: Flags) -> Result<ExitCode, Failure> {
    let assets = content::read(&flags.content)?;
    let store = open_store(&flags.store, Mode::ReadOnly).await.map_err(unusable)?;
    let game = content::load::<G>(assets)?;
    let forecast = tokio::task::block_in_place(|| forecast(&game, &*store))?;
    if flags.json {
        print_json(&forecast)?;
    } else if forecast.ok {
        print(format_args!("{}", forecast.lines().join("\n")))?;
    }
    let refused = |why| Err(Failure::or_help(why, "check --store, and that it is up"));
    forecast.refusal.map_or(Ok(ExitCode::SUCCESS), refused)
}

fn forecast<G: Game>(game: &Loaded<G>, store: &dyn ReadStore) -> Result<Forecast, Failure> {
    let overview = store.overview().map_err(unusable)?;
    let Some(stored) = &overview.build else {
        return Err(Failure::new("the store holds no world that has run", "check --store"));
    };
    let checked = upgrade::check_values(&game.model, store, stored);
    let is_running = !overview.zones.is_empty();
    Ok(Forecast {
        ok: checked.is_ok(),
        differs_in: stored.difference(&game.build),
        from_version: stored.rules.version,
        to_version: game.build.rules.version,
        is_running,
        stops_for: rule_that_takes_a_stop(&stored.rules, &game.build.rules).filter(|_| is_running),
        clients_refused: misfit(stored, &game.build),
        relocations: checked.as_ref().map_or(0, Vec::len),
        refusal: checked.err(),
    })
}

fn misfit(old: &Build, new: &Build) -> Option<String> {
    let (old, new) = (&old.rules.schema, &new.rules.schema);
    let agreement = Schema::from_bytes(new).and_then(|game| game.agree(old));
    agreement.err().filter(|_| !old.is_empty() && old != new).map(|why| why.to_string())
}

impl Forecast {
    fn lines(&self) -> Vec<String> {
        let Self { from_version, to_version, relocations, .. } = self;
        if self.differs_in.is_none() {
            return vec!["ok: this is the world's own build".into()];
        }
        let way = match self.stops_for {
            Some(rule) => format!("a handover stops the world for a moment, as `{rule}` changes"),
            None if self.is_running => "a handover takes no pause".into(),
            None => "the world is stopped, and would start on this build".into(),
        };
        let clients = match &self.clients_refused {
            Some(why) => format!("clients with the world's present types are refused: {why}"),
            None if self.stops_for.is_some() => "clients reconnect, and their logins stand".into(),
            None => "clients go on".into(),
        };
        let head = format!(
            "ok: this build, of version {to_version}, keeps all of the world of version {from_version}"
        );
        let moved = (*relocations > 0).then(|| format!("{relocations} entities are relocated"));
        [head, way, clients].into_iter().chain(moved).collect()
    }
}

fn unusable(error: Error) -> Failure {
    Failure::or_help(error, "check --store, and that it is up")
}
