use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use gamegrid_store::{Error, Mode, verify::verify};
use gamegrid_world::Game;

use super::roles::open_store;
use crate::cli::{
    content,
    failure::Failure,
    flags,
    process::{print, print_json},
};

pub(crate) async fn run<G: Game>(flags: flags::Verify) -> Result<ExitCode, Failure> {
    let game = content::load::<G>(&flags.content)?;
    let unusable = |error: Error| Failure::or_help(error, "check --store, and that it is up");
    let store = open_store(&flags.store, Mode::ReadOnly).await.map_err(unusable)?;
    let mut told = Instant::now();
    let mut progress = |done, total| {
        if told.elapsed() >= PROGRESS_INTERVAL {
            told = Instant::now();
            tracing::info!("replayed {done} of {total} ticks");
        }
    };
    let (writer, verdict) = tokio::task::block_in_place(|| {
        Ok((store.overview()?.build, verify(&*store, game.model, &mut progress)?))
    })
    .map_err(unusable)?;

    if flags.json {
        print_json(&verdict)?;
    }
    let Some(mismatch) = &verdict.first_mismatch else {
        if !flags.json {
            print(format_args!(
                "ok: {} ticks from tick {} agree with the replay, with {} checkpoints, {} \
                 arrivals and {} letters",
                verdict.ticks,
                verdict.first_tick,
                verdict.checkpoints,
                verdict.arrivals,
                verdict.letters
            ))?;
        }
        return Ok(ExitCode::SUCCESS);
    };
    let help = match writer.and_then(|writer| writer.difference(&game.build)) {
        Some(what) => format!(
            "this program and the one that wrote the journal differ in {what}: verify with that one"
        ),
        None => "look for game code that reads a clock, a global, or the order of a HashMap".into(),
    };
    Err(Failure::new(format!("the replay disagrees with the store at {mismatch}"), help))
}

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
